"""What to run in a home: the servers that the settings do not name, and every service."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from endgrain.basics.errors import EndgrainError
from endgrain.local import https, postgres
from endgrain.local.home import Home, write_private
from endgrain.local.install import installed_servers
from endgrain.local.ports import lasting_ports, passing_ports
from endgrain.running.settings import LOOPBACK, Settings

PYTHON = (sys.executable, "-P", "-m")
S3_USER = "endgrain"


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)
    stop_signal: str = "TERM"


@dataclass(frozen=True)
class Plan:
    settings: Settings
    """With every address and secret filled in."""
    servers: list[Program]
    services: list[Program]


def make_plan(given: Settings, report: Callable[[str], None]) -> Plan:
    from endgrain.queues.redis_url import read_redis_url  # commands that only ask need no Redis

    home = Home(given.home)
    secrets = home.secrets()
    postgres_port, redis_port, s3_port = passing_ports(3)
    settings = given.completed_by(
        {
            "database_url": (
                f"postgresql://{postgres.USER}:{secrets['postgres_password']}@{LOOPBACK}:{postgres_port}/postgres"
            ),
            "redis_url": f"redis://:{secrets['redis_password']}@{LOOPBACK}:{redis_port}/0",
            "api_token": secrets["api_token"],
            "flower_password": secrets["flower_password"],
            **lasting_ports(given, report),
        }
    )
    if given.webhook_url is not None and given.webhook_secret is None:
        raise EndgrainError(
            "ENDGRAIN_WEBHOOK_URL needs ENDGRAIN_WEBHOOK_SECRET, which the receiver also knows."
        )
    if given.s3_url is not None and None in (given.s3_access_key, given.s3_secret_key):
        raise EndgrainError("ENDGRAIN_S3_URL needs ENDGRAIN_S3_ACCESS_KEY and ENDGRAIN_S3_SECRET_KEY.")
    if given.redis_url is not None:
        read_redis_url(given.redis_url)
    servers = []
    if not given.has_servers:
        programs = installed_servers(given.downloads, report)
        if given.database_url is None:
            command = (*PYTHON, postgres.__name__, str(programs), str(postgres_port))
            servers.append(Program("postgres", command, stop_signal="INT"))
        if given.redis_url is None:
            servers.append(
                _redis(home, str(programs / "redis-server"), redis_port, secrets["redis_password"])
            )
        if given.s3_url is None:
            servers.append(_minio(str(programs / "minio"), s3_port, secrets["s3_secret_key"]))
            login = {"s3_access_key": S3_USER, "s3_secret_key": secrets["s3_secret_key"]}
            place = {"s3_url": f"http://{LOOPBACK}:{s3_port}", "s3_folder": home.root / "minio"}
            settings = settings.model_copy(update=login | place)
    if given.database_url is None:  # no other host relies on what the database holds
        settings = settings.model_copy(update={"gallery_parts": given.gallery_parts or 1})
    parts = {name: {"ENDGRAIN_MATCHER_PART": str(part)} for name, part in _matcher_parts(settings).items()}
    services = [
        Program(name, (*PYTHON, "endgrain.cli", "serve", kind, f"--name={name}"), parts.get(name, {}))
        for name, kind in service_kinds(settings).items()
    ]
    if settings.https_host is not None:
        services.append(
            Program("https", https.caddy_command(settings, report), https.caddy_environment(settings))
        )
    return Plan(settings, servers, services)


def service_kinds(settings: Settings) -> dict[str, str]:
    """Each service's name, and the argument of `endgrain serve` that runs it."""
    return {
        "ingest": "ingest",
        "vision": "vision",
        **dict.fromkeys(_matcher_parts(settings), "matcher"),
        "leaf": "leaf",
        "api": "api",
        "api-jobs": "api-jobs",
        "flower": "flower",
    }


def _matcher_parts(settings: Settings) -> dict[str, int]:
    parts = settings.gallery_parts or 1
    return {f"matcher-{number + 1}": number % parts + 1 for number in range(max(settings.matchers, parts))}


def _redis(home: Home, program: str, port: int, password: str) -> Program:
    """Nothing is saved, because the sweep refills the queues from Postgres."""
    write_private(home.run / "redis.conf", f'bind {LOOPBACK}\nport {port}\nrequirepass {password}\nsave ""\n')
    return Program("redis", (program, "run/redis.conf"))


def _minio(program: str, port: int, password: str) -> Program:
    return Program(
        "minio",
        (program, "server", "minio", f"--address={LOOPBACK}:{port}", "--certs-dir=run/certs", "--quiet"),
        {
            "MINIO_ROOT_USER": S3_USER,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        },
    )

"""Checks the Compose files against what `endgrain up` runs. Run it with PYTHONPATH=tests/system."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import typer

from compose import FILES, SECRETS, services_of
from endgrain.cli.app import app
from endgrain.local.https import PIN, SCRIPT, installed_caddy
from endgrain.local.plan import service_kinds
from endgrain.running.settings import ENV_PREFIX, LOOPBACK, Settings

UPSTREAMS = ("api:8000", "flower:5555")
REQUIRED = {"ENDGRAIN_HTTPS_HOST": "localhost", "ENDGRAIN_BACKUP_FOLDER": "/mnt/a/b", "BACKUP_DISK": "/mnt"}
SETTINGS = {f"{ENV_PREFIX}{field.upper()}" for field in Settings.model_fields}
NOT_FOR_COMPOSE = {
    f"{ENV_PREFIX}{name}"
    for name in (
        *("HOME", "DOWNLOADS", "S3_BUCKET", "S3_REGION", "S3_FOLDER"),  # its volumes and servers are fixed
        *("MATCHERS", "MATCHER_PART", "GALLERY_PARTS"),  # --scale gives copies of the one part
    )
}
OTHER_VARIABLES = {"FORWARDED_ALLOW_IPS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"}


def check_https(service: dict) -> None:
    """Caddy itself reads the mounted files with the container's variables."""
    mounted = {each["target"]: each["source"] for each in service["volumes"]}
    shell, script, *command = service["command"]
    caddyfile = mounted[str(Path(script).with_name("Caddyfile"))]
    if (Path(mounted[script]), Path(caddyfile).parent, command) != (SCRIPT, SCRIPT.parent, ["caddy", "run"]):
        raise SystemExit("Compose does not start Caddy as `endgrain up` does.")
    adapted = subprocess.check_output(
        [shell, SCRIPT, installed_caddy(Settings(), print), "adapt"],
        env=service["environment"] | {"HOME": "/root"},
    )
    served = {
        (int(server["listen"][0].rpartition(":")[2]), *re.findall(r'"dial": "(.*?)"', json.dumps(server)))
        for server in json.loads(adapted)["apps"]["http"]["servers"].values()
    }
    if served != set(zip((port["target"] for port in service["ports"]), UPSTREAMS, strict=True)):
        raise SystemExit(f"Caddy serves {served}, which is not what Compose publishes.")
    if service["image"] != PIN.replace("==", ":"):
        raise SystemExit(f"Compose runs {service['image']}, and the tests {PIN}.")


def check_service(name: str, service: dict) -> None:
    for port in service.get("ports", ()):
        if name not in ("api", "flower") or port.get("host_ip") != LOOPBACK:
            raise SystemExit(f"{name} publishes port {port['published']}.")
    if "start_interval" in service.get("healthcheck", {}):
        raise SystemExit(f"{name} sets start_interval, which needs Docker Engine 25.")
    if "build" not in service:
        return
    probe = service.get("healthcheck", {}).get("test", [])[2:]
    for command, *arguments in filter(None, (service["command"], probe)):
        typer.main.get_command(app).commands[command].make_context(command, arguments)
    if unknown := service["environment"].keys() - SETTINGS - OTHER_VARIABLES:
        raise SystemExit(f"{name} sets {min(unknown)}, which is no setting.")
    read_only = {each["target"]: each["source"] for each in service["volumes"] if each.get("read_only")}
    reserved = service["environment"]["ENDGRAIN_RESERVE_FOLDERS"].split(":")
    if set(map(read_only.get, reserved)) != {"postgres", "minio"}:
        raise SystemExit(f"{name} keeps no reserve on the servers' volumes.")


def check_nothing_is_missing(services: dict[str, dict]) -> None:
    commands = [service.get("command") for service in services.values()]
    for kind in service_kinds(Settings()).values():
        if ["serve", kind] not in commands:
            raise SystemExit(f"Compose does not run {kind}.")
    passed = {name for service in services.values() for name in service["environment"]}
    if missing := SETTINGS - NOT_FOR_COMPOSE - passed:
        raise SystemExit(f"Compose gives {min(missing)} to no service.")


services = services_of(FILES, SECRETS | REQUIRED)
check_nothing_is_missing(services)
check_https(services.pop("https"))
for name, service in services.items():
    check_service(name, service)
for secret in SECRETS:
    with suppress(subprocess.CalledProcessError):
        services_of(FILES[:1], SECRETS | {secret: ""})
        raise SystemExit(f"docker-compose.yml starts without {secret}.")
print("The Compose files are valid.")

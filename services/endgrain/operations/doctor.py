"""What is wrong with an installation, and how to mend it."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy.exc import ProgrammingError

from endgrain.backend import Backend
from endgrain.db.setup import current_setup
from endgrain.errors import EndgrainError
from endgrain.ingest.camera_file import read_cameras
from endgrain.ingest.overview import overview
from endgrain.local.health import answers, health_urls
from endgrain.local.system import System
from endgrain.queues.steps import Step, queue_of
from endgrain.settings import Settings

LOW_DISK_BYTES = 2 * 10**9
LOW_DISK_SHARE = 0.02
"""MinIO refuses to write below 1%."""
LONG_WAIT_SECONDS = 600
SERVICE_OF = {Step.SEGMENT: "vision", Step.EMBED: "vision", Step.MATCH: "matcher", Step.LEAF: "leaf"}


@dataclass(frozen=True)
class Finding:
    check: str
    problem: str | None = None
    mend: str | None = None


def diagnose(settings: Settings) -> Iterator[Finding]:
    system = System(settings)
    yield from _home(system)
    try:
        backend = system.connect()
    except EndgrainError as error:
        yield Finding("system", str(error), "The other checks need a running system.")
        return
    yield _trying(
        "cameras file", partial(read_cameras, backend.settings), "Correct it; no restart is needed."
    )

    def mend(name: str, setting: str) -> str:
        if name in {service.name.partition("-")[0] for service in system.services()}:
            return f"It restarts by itself. If it does not, read {system.home.logs / name}*.log."
        return f"Start it, or correct ENDGRAIN_{setting}."

    yield _trying("object store", backend.store.check, mend("minio", "S3_URL and its keys"))
    yield (redis := _trying("redis", backend.broker.ping, mend("redis", "REDIS_URL")))
    if redis.problem is None:
        served = backend.broker.served_queues()
        for queue, service in _queues(backend).items():
            problem = None if queue in served else f"No {service} worker takes from it."
            yield Finding(f"{queue} queue", problem, problem and mend(service, "REDIS_URL"))
    for name, url in health_urls(backend.settings).items():
        if url and system.is_running():  # elsewhere they may be on other hosts
            yield _trying(name, partial(answers, url), mend(name, "LISTEN"))
    yield from _records(backend, mend("postgres", "DATABASE_URL"))


def _queues(backend: Backend) -> dict[str, str]:
    parts = 1
    with suppress(EndgrainError, ProgrammingError), backend.database.connect() as connection:
        parts = current_setup(connection).gallery_parts  # `_records` says why, if this fails
    return {queue_of(step, 1 + part): name for step, name in SERVICE_OF.items() for part in range(parts)}


def _trying(check: str, action: Callable[[], object], mend: str) -> Finding:
    try:
        action()
    except EndgrainError as error:
        return Finding(check, str(error), mend)
    return Finding(check)


def _home(system: System) -> Iterator[Finding]:
    if not system.home.root.exists():
        return
    disk = shutil.disk_usage(system.home.root)
    if disk.free < max(LOW_DISK_BYTES, LOW_DISK_SHARE * disk.total):
        mend = "Free some space. Ingest waits or refuses on a full disk, and goes on by itself afterwards."
        yield Finding("disk", f"Only {disk.free / 10**9:.1f} GB is free in {system.home.root}.", mend)
    else:
        yield Finding("disk")
    secrets = system.home.secrets_file
    if secrets.exists() and secrets.stat().st_mode & 0o077:
        yield Finding("secrets", f"Other users may read {secrets}.", "Give it mode 600 with chmod.")


def _records(backend: Backend, mend: str) -> Iterator[Finding]:
    try:
        with backend.database.snapshot() as connection:
            state = overview(connection)
    except EndgrainError as error:
        yield Finding("postgres", str(error), mend)
    except ProgrammingError:
        yield Finding("postgres", "The schema is missing or out of date.", "Restart the ingest service.")
    else:
        yield Finding("postgres")
        yield from _work(state, backend.settings)


def _work(state: Mapping[str, Any], settings: Settings) -> Iterator[Finding]:
    for spool in sorted(settings.spools.glob("*")):
        if spool.name not in {camera["name"] for camera in state["cameras"]} and any(spool.glob("*.frame")):
            problem = f"Frames of a camera that is no longer named wait in {spool}."
            yield Finding(
                "spool", problem, f"Add a camera named {spool.name} to cameras.toml, with no source."
            )
    if state["failed"]:
        mend = "`endgrain photos` gives each reason, and `endgrain retry` runs them again."
        yield Finding("photos", f"{state['failed']} have failed.", mend)
    if state["outdated"]:
        problem = (
            f"{state['outdated']} photos were read by another model version, and cannot link to new ones."
        )
        yield Finding("models", problem, "Run `endgrain reprocess`.")
    if (oldest := state["oldest_waiting"]) and oldest["seconds"] > LONG_WAIT_SECONDS:
        problem = f"{state['backlog']} photos wait, the oldest for {oldest['seconds'] / 60:.0f} minutes."
        yield Finding(
            "backlog",
            problem,
            "Unless an import is running, raise ENDGRAIN_VISION_WORKERS or ENDGRAIN_MATCHERS.",
        )
    if error := state["webhook"]["error"]:
        problem = f"{state['webhook']['waiting']} verdicts wait: {error}."
        yield Finding(
            "webhook", problem, "Start the receiver, or correct ENDGRAIN_WEBHOOK_URL. None is lost."
        )
    for camera in state["cameras"]:
        silence = f"No frame for {camera['quiet_seconds']} s." if camera["silent"] else None
        fault = camera["problem"] or silence
        mend = "Check the camera, its network, and its source in cameras.toml."
        yield Finding(f"camera {camera['name']}", fault, fault and mend)

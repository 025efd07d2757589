"""What is wrong with an installation, and how to mend it."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import exists, func, or_, select
from sqlalchemy.exc import ProgrammingError

from endgrain.access.provider import check_provider
from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.naming import collisions
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.removing import BEING_REMOVED, NOT_YET_REMOVED
from endgrain.db.custody_tables import deliveries, sites, tagged_logs
from endgrain.db.shared_settings import current_settings
from endgrain.db.tables import photos
from endgrain.ingest.camera_file import read_cameras
from endgrain.local.gpu import gpu_problem
from endgrain.local.health import answers, health_urls
from endgrain.local.home import Home
from endgrain.local.system import System
from endgrain.monitoring.last_backup import last_backup
from endgrain.monitoring.overview import overview
from endgrain.queues.jobs import stuck_photos
from endgrain.queues.steps import Lane, Step, questions_for
from endgrain.running.disks import room_in
from endgrain.running.patience import Probe
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend
from endgrain.vision.placement import wants_gpu

LITTLE_ROOM_BYTES = 1_500_000_000
STUCK = timedelta(seconds=30)
WRITING_SECONDS = 30
LONG_WAIT_SECONDS = 600
MOST_NAMES = 20
SERVICE_OF = {Step.SEGMENT: "vision", Step.EMBED: "vision", Step.MATCH: "matcher", Step.LEAF: "leaf"}


@dataclass(frozen=True)
class Diagnosis:
    check: str
    problem: str | None = None
    mend: str | None = None
    note: str | None = None
    is_warning: bool = False
    """The problem needs no action yet, so `doctor` does not fail on it."""


def diagnose(settings: Settings) -> Iterator[Diagnosis]:
    system = System(settings)
    yield from _home(system, settings)
    try:
        backend = system.connect()
    except EndgrainError as error:
        yield Diagnosis("system", str(error), "The other checks need a running system.")
        return
    yield _trying(
        "cameras file", partial(read_cameras, backend.settings), "Correct it; no restart is needed."
    )

    def mend(name: str, setting: str) -> str:
        if name in {service.name.partition("-")[0] for service in system.services()}:
            return f"It restarts by itself. If it does not, read {system.home.logs / name}*.log."
        return f"Start it, or correct ENDGRAIN_{setting}."

    def store() -> None:
        backend.probe_store()
        Probe("The object store", backend.store.check_writing, WRITING_SECONDS)()

    if wants_gpu(backend.settings.device):
        problem = gpu_problem(backend.settings)
        yield Diagnosis("gpu", problem, problem and "Update the driver, or set ENDGRAIN_DEVICE=cpu.")
    yield _trying("object store", store, mend("minio", "S3_URL, its keys and its region"))
    yield (postgres := _trying("postgres", backend.probe_database, mend("postgres", "DATABASE_URL")))
    yield _backup(backend, postgres.problem is None)
    yield (redis := _trying("redis", backend.broker.ping, mend("redis", "REDIS_URL")))
    if redis.problem is None:
        served = backend.broker.served_queues()
        for queue, service in _queues(backend, postgres.problem is None).items():
            problem = None if queue in served else f"No {service} worker takes from it."
            yield Diagnosis(f"{queue} queue", problem, problem and mend(service, "REDIS_URL"))
    for name, url in health_urls(backend.settings).items():
        if url and system.is_running():  # elsewhere they may be on other hosts
            yield _trying(name, partial(answers, url), mend(name, "LISTEN"))
    if backend.settings.oidc_issuer:
        advice = "Check ENDGRAIN_OIDC_ISSUER and the provider. Tokens work meanwhile."
        yield _trying("sign-in provider", partial(check_provider, backend.settings), advice)
    if postgres.problem is None:
        yield from _records(backend, mend("postgres", "DATABASE_URL"))


def _queues(backend: Backend, has_database: bool) -> dict[str, str]:
    parts = 1
    if has_database:
        with suppress(EndgrainError, ProgrammingError), backend.database.connect() as connection:
            parts = current_settings(connection).gallery_parts  # `_records` says why, if this fails
    others = {questions_for(Step.MATCH, part): "matcher" for part in range(2, parts + 1)}
    line = {Lane(Step.SEGMENT, is_line=True).queue: "vision"}
    return {Lane(step).queue: name for step, name in SERVICE_OF.items()} | line | others


def _trying(check: str, action: Callable[[], object], mend: str) -> Diagnosis:
    try:
        action()
    except EndgrainError as error:
        return Diagnosis(check, str(error), mend)
    return Diagnosis(check)


def _home(system: System, settings: Settings) -> Iterator[Diagnosis]:
    for named in settings.named_reserve_folders:
        if not named.exists():
            problem = f"{named} is not there, so no reserve is kept on its disk."
            yield Diagnosis("reserve", problem, "Mount it, or correct ENDGRAIN_RESERVE_FOLDERS.")
    folders = (settings.home, settings.home / "postgres", settings.home / "minio", *settings.data_folders)
    if not (rooms := [(room_in(folder), folder) for folder in folders if folder.exists()]):
        return
    room, folder = min(rooms)
    if room < LITTLE_ROOM_BYTES:
        mend = "Free some space. New photos are refused on a full disk, and are taken again afterwards."
        yield Diagnosis("disk", f"{folder} has room for only {max(room, 0) / 10**9:.1f} GB more.", mend)
    else:
        yield Diagnosis("disk")
    secrets = system.home.secrets_file
    if secrets.exists() and secrets.stat().st_mode & 0o077:
        yield Diagnosis("secrets", f"Other users may read {secrets}.", "Give it mode 600 with chmod.")


def _backup(backend: Backend, has_database: bool) -> Diagnosis:
    settings, last = backend.settings, last_backup(backend.settings)
    mend = (
        f"Check ENDGRAIN_BACKUP_FOLDER, and run `endgrain backup {shlex.quote(str(settings.backup_folder))}`."
        if settings.backup_folder
        else "Run `endgrain backup FOLDER`. With ENDGRAIN_BACKUP_FOLDER set, that is done for you."
    )
    age = last.age_seconds
    note = (
        "None has been made." if age is None else f"The last is {age / 3600:.1f} hours old, in {last.folder}."
    )
    if last.error:
        return Diagnosis("backup", f"{last.error.removesuffix('.')}. {note}", mend, note)
    if age is None and Home(settings.home).demo_marker.exists():
        return Diagnosis("backup", note, "The demo's simulated logs need none.", note, is_warning=True)
    if age is None:
        return Diagnosis("backup", note, mend, note, is_warning=has_database and _is_empty(backend))
    if age > 2 * 3600 * settings.backup_hours:  # with no folder set, the site keeps its own pace
        return Diagnosis("backup", note, mend, note, is_warning=not settings.backup_folder)
    return Diagnosis("backup", note=note)


def _is_empty(backend: Backend) -> bool:
    """Whether there is no photo and no record to lose."""
    has_rows = or_(*(exists().select_from(table) for table in (photos, sites, deliveries, tagged_logs)))
    with suppress(EndgrainError, ProgrammingError), backend.database.connect() as connection:
        return not connection.scalar(select(has_rows))
    return False  # `_records` says why


def _records(backend: Backend, mend: str) -> Iterator[Diagnosis]:
    try:
        with backend.database.snapshot() as connection:
            state, stuck = overview(connection), stuck_photos(connection, STUCK)
            alike = collisions(connection)
            unremoved = connection.scalar(select(func.count()).where(NOT_YET_REMOVED, ~BEING_REMOVED))
    except EndgrainError as error:
        yield Diagnosis("records", str(error), mend)
    except ProgrammingError:
        yield Diagnosis("records", "The schema is missing or out of date.", "Restart the ingest service.")
    else:
        if stuck:
            problem = f"{stuck.photos} photos wait after an error, such as {stuck.name}: {stuck.error}"
            yield Diagnosis("waiting photos", problem, "Mend that server. They then go on by themselves.")
        if unremoved:
            problem = f"{unremoved} erased objects are still in the store."
            yield Diagnosis(
                "erasing", problem, "`endgrain verify --mend` removes them, or says why it cannot."
            )
        for kind, names in alike[:MOST_NAMES]:
            problem = f"These are kept apart, though only case or spaces differ: {names}."
            mend = (
                "Amend the photos of one."
                if kind is NameKind.TAG
                else f"Use `endgrain {kind} merge` or `rename`."
            )
            yield Diagnosis(f"{kind} names", problem, mend)
        yield from _work(state, backend.settings)


def _work(state: Mapping[str, Any], settings: Settings) -> Iterator[Diagnosis]:
    for spool in sorted(settings.spools.glob("*")):
        if spool.name not in {camera["name"] for camera in state["cameras"]} and any(spool.glob("*.frame")):
            problem = f"Frames of a camera that is no longer named wait in {spool}."
            yield Diagnosis(
                "spool", problem, f"Add a camera named {spool.name} to cameras.toml, with no source."
            )
    if state["failed"]:
        mend = "`endgrain photos` gives each reason, and `endgrain retry` runs them again."
        yield Diagnosis("photos", f"{state['failed']} have failed.", mend)
    if state["outdated"]:
        problem = (
            f"{state['outdated']} photos were read by another model version, and cannot link to new ones."
        )
        yield Diagnosis("models", problem, "They are being read again; `endgrain reprocess` waits for that.")
    if (oldest := state["oldest_waiting"]) and oldest["seconds"] > LONG_WAIT_SECONDS:
        problem = f"{state['backlog']} photos wait, the oldest for {oldest['seconds'] / 60:.0f} minutes."
        yield Diagnosis(
            "backlog",
            problem,
            "Unless an import is running, raise ENDGRAIN_VISION_WORKERS or ENDGRAIN_MATCHERS.",
        )
    if error := state["webhook"]["error"]:
        problem = f"{state['webhook']['waiting']} notices wait: {error}."
        yield Diagnosis(
            "webhook", problem, "Start the receiver, or correct ENDGRAIN_WEBHOOK_URL. None is lost."
        )
    for camera in state["cameras"]:
        silence = f"No frame for {camera['quiet_seconds']} s." if camera["silent"] else None
        check, fault = f"camera {camera['name']}", camera["problem"] or silence
        mend = "Check the camera, its network, and its source in cameras.toml."
        if fault or camera["enabled"]:
            yield Diagnosis(check, fault, fault and mend)
        else:
            mend = "To take its frames, set enabled = true for it in cameras.toml."
            yield Diagnosis(check, "It is switched off.", mend, is_warning=True)

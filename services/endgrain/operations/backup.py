"""A folder that holds the database as it was at one moment, and every object that it then spoke of.

Objects are stored before their rows and never change, so the system need not stop.
"""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import func, inspect, select

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.erased import erased_among
from endgrain.db.custody_tables import erased_objects
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import photos
from endgrain.local.home import read_json, write_json, write_private
from endgrain.monitoring.last_backup import FILE_NAME, LastBackup
from endgrain.operations.postgres_clients import Clients
from endgrain.operations.references import referenced_keys
from endgrain.operations.restored_cameras import restore_cameras
from endgrain.operations.verify import Tracker, describe_damage
from endgrain.running import disks
from endgrain.running.patience import patiently
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject, is_key, sha256_of

INDEX = "backup.json"
"""Written last. Until then, an earlier backup in the folder stays usable."""
DATED_FILES = ("database-????????T??????.??????.dump", "cameras-????????T??????.??????.toml")
LOCK = "endgrain-backup.lock"
FREE_TRIES = 2
"""After so many, erasures wait for the backup."""


@dataclass(frozen=True)
class Backup:
    taken_at: str
    dump: str
    dump_sha256: str
    installation: str | None
    """The receipt of the first photo, which no other installation has."""
    photos: int
    objects: int
    problems: list[str]
    cameras: str | None = None
    """The name of the camera file's copy. Releases up to 0.2.0 made none."""


def back_up(backend: Backend, folder: Path, track: Tracker, report: Callable[[str], None]) -> Backup:
    """Into a folder that already holds a backup, only new objects are copied, and erased ones are removed."""
    names = {each.name for each in folder.iterdir()} - {"lost+found", LOCK} if folder.exists() else set()
    if INDEX not in names and not all(name == "objects" or _is_dated(name) for name in names):
        raise EndgrainError(f"{folder} holds other files. Name an empty folder, or an earlier backup.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK, blocking=False):
            return _back_up(backend, folder, track, report)
    except Timeout:
        raise EndgrainError(f"Another backup is being written to {folder}.") from None


def _back_up(backend: Backend, folder: Path, track: Tracker, report: Callable[[str], None]) -> Backup:
    """A try that an erasure overtakes is made again, since its dump holds the photo as it was."""
    copied: set[str] = set()
    for _ in range(FREE_TRIES):
        if backup := _try(backend, folder, track, report, copied):
            return backup
        report("A photo was erased meanwhile, so the database is copied again.")
    with backend.database.transaction() as connection:
        hold(connection, Lock.ERASING)
        backup = _try(backend, folder, track, report, copied)
    if backup is None:
        raise EndgrainError("Photos were erased during every try. Back up again.")
    return backup


def _try(
    backend: Backend, folder: Path, track: Tracker, report: Callable[[str], None], copied: set[str]
) -> Backup | None:
    """Adds the keys that the folder now holds to `copied`."""
    now, objects = datetime.now(UTC), folder / "objects"
    dump = folder / f"database-{now:%Y%m%dT%H%M%S.%f}.dump"
    device = folder.stat().st_dev
    shares_disk = any(each.stat().st_dev == device for each in backend.settings.data_folders)

    def require_room(byte_count: int) -> None:
        """A backup must not stop the mill."""
        if shares_disk:
            disks.require_room(folder, byte_count)

    with backend.database.snapshot() as connection:
        first = connection.scalar(select(photos.c.receipt).order_by(photos.c.id).limit(1))
        installation = first and str(first)
        if (folder / INDEX).exists() and read_backup(folder).installation not in (None, installation):
            raise EndgrainError(f"{folder} holds the backup of another installation. Name another folder.")
        objects.mkdir(mode=0o700, exist_ok=True)
        _remove_unnamed_files(folder)
        require_room(connection.execute(select(func.pg_database_size(func.current_database()))).scalar_one())
        dump.touch(mode=0o600)
        Clients(backend.settings, report).dump(
            connection.execute(select(func.pg_export_snapshot())).scalar_one(), dump
        )
        keys, count = (
            referenced_keys(connection),
            connection.execute(select(func.count(photos.c.id))).scalar_one(),
        )
        erased = set(connection.scalars(select(erased_objects.c.key))) - keys
    problems = []
    for key in track(sorted(keys - copied), "Copying"):
        if not _is_sound(objects / key):
            try:
                data = patiently(partial(backend.store.read, key), backend.settings.patience_seconds)
            except DamagedObject as error:
                problems.append(describe_damage(backend, key, error))
                continue
            require_room(len(data))
            (objects / key).parent.mkdir(parents=True, exist_ok=True)
            (objects / key).write_bytes(data)
        copied.add(key)
    with backend.database.snapshot() as connection:
        if erased_among(connection, keys):
            return None
    cameras = _copy_cameras(backend.settings, folder / f"cameras-{now:%Y%m%dT%H%M%S.%f}.toml", problems)
    taken_at, held = now.isoformat(timespec="seconds"), len(keys & copied)
    backup = Backup(taken_at, dump.name, _digest(dump), installation, count, held, problems, cameras)
    os.sync()
    write_json(folder / INDEX, vars(backup))
    _remove_unnamed_files(folder)
    for key in erased:  # only now, since the last backup still spoke of them
        (objects / key).unlink(missing_ok=True)
    os.sync()
    lacking = f"The backup lacks {len(problems)} files: {problems[0]}" if problems else None
    try:
        note_backup(backend.settings, LastBackup(taken_at=now, folder=str(folder.resolve()), error=lacking))
    except OSError as error:  # a full home is a reason to back up, and the backup is whole
        report(f"The backup's time cannot be noted in the home: {error.strerror}.")
    return backup


def note_backup(settings: Settings, last: LastBackup) -> None:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(settings.home / FILE_NAME, last.model_dump_json())


def _copy_cameras(settings: Settings, copy: Path, problems: list[str]) -> str | None:
    """With its passwords, which are guarded as the dump's signing key is. Returns the copy's name."""
    if settings.cameras_file is None and not settings.camera_file_path.exists():
        return None
    try:
        data = settings.camera_file_path.read_bytes()
    except OSError as error:
        problems.append(f"the camera file {settings.camera_file_path} cannot be read: {error.strerror}")
        return None
    copy.touch(mode=0o600)
    copy.write_bytes(data)
    return copy.name


def _is_dated(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in DATED_FILES)


def _remove_unnamed_files(folder: Path) -> None:
    """Those that the index does not name: an earlier backup's, and those of tries that failed."""
    last = read_backup(folder) if (folder / INDEX).exists() else None
    for path in folder.iterdir():
        if _is_dated(path.name) and not (last and path.name in (last.dump, last.cameras)):
            path.unlink()


def read_backup(folder: Path) -> Backup:
    try:
        return Backup(**read_json(folder / INDEX))
    except (FileNotFoundError, ValueError, TypeError):
        raise EndgrainError(f"{folder} is not a finished backup: it has no readable {INDEX}.") from None


def restore(backend: Backend, folder: Path, track: Tracker, report: Callable[[str], None]) -> None:
    """The database comes last and in one transaction, so an interrupted restore can simply be run again."""
    backup, objects = read_backup(folder), folder / "objects"
    if _digest(folder / backup.dump) != backup.dump_sha256:
        raise EndgrainError(f"{folder / backup.dump} has changed since the backup was taken.")
    with backend.database.connect() as connection:
        if inspect(connection).get_table_names():
            raise EndgrainError(
                "The database is not empty. Restore into a new ENDGRAIN_HOME, or an empty database."
            )
    keys = (str(path.relative_to(objects)) for path in objects.glob("*/*/*"))
    for key in track(sorted(filter(is_key, keys)), "Restoring"):
        if key.endswith(
            sha256_of(data := (objects / key).read_bytes())
        ):  # or else `verify` names it as missing
            patiently(partial(backend.store.write, key, data), backend.settings.patience_seconds)
    cameras = backup.cameras and restore_cameras(backend.settings, folder / Path(backup.cameras).name)
    Clients(backend.settings, report).restore(folder.resolve() / backup.dump)
    taken_at = datetime.fromisoformat(backup.taken_at)
    note_backup(backend.settings, LastBackup(taken_at=taken_at, folder=str(folder.resolve())))
    if cameras:
        report(cameras)


def _is_sound(path: Path) -> bool:
    return path.is_file() and _digest(path) == path.name


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

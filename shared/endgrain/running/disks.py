"""Making writes survive a power cut, and keeping room on a disk."""

import os
import resource
import shutil
from pathlib import Path

from endgrain.basics.errors import DiskFull

RESERVE_BYTES = 500_000_000
"""Lets Postgres and the workers finish the photos that are already acknowledged."""
RESERVE_SHARE = 0.01
"""On top of that, because MinIO stops writing at 1%."""
HOST_ROOM_BYTES = 2_000_000_000
"""So much above the reserve is the host's alone, so that no supplier can fill the disk under its line."""


def flush(path: Path) -> None:
    """A file's bytes, or a folder's names. A rename is safe only once its folder is flushed."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def room_in(folder: Path) -> int:
    """The free bytes above the reserve. It is negative once the reserve is in use."""
    disk = shutil.disk_usage(folder)
    return disk.free - RESERVE_BYTES - int(RESERVE_SHARE * disk.total)


def require_room(folder: Path, byte_count: int = 0) -> None:
    if room_in(folder) < byte_count:
        raise DiskFull(f"The disk of {folder} is full, apart from its reserve. Free some space.")


def allow_many_files() -> None:
    """A process starts with a limit of about a thousand open ones, and may raise it."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

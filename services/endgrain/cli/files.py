"""Finding, reading and writing the files that a command names."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from endgrain.basics.errors import EndgrainError
from endgrain.cli.output import track
from endgrain.ingest.files import files_in

Item = TypeVar("Item")
Result = TypeVar("Result")


def photos_in(names: Sequence[str]) -> list[str]:
    """Each file spelt as it was given, and the files in each folder."""
    if missing := [name for name in names if not Path(name).exists()]:
        raise EndgrainError(f"{missing[0]} does not exist.")
    found = [name if path == Path(name) else str(path) for name in names for path in files_in(Path(name))]
    if not found:
        raise EndgrainError(f"There are no photos in {', '.join(names)}.")
    return found


def read_all(read: Callable[[Item], Result], items: Sequence[Item], title: str, threads: int) -> list[Result]:
    """An interruption does not wait for the items that are not yet begun."""
    pool = ThreadPoolExecutor(threads)
    try:
        return list(track(pool.map(read, items), title, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Written whole or not at all, so that an earlier file survives a full disk."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        part = Path(scratch, "part")
        with part.open("w+b") as file:
            yield file
        part.replace(path)

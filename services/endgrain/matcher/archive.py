"""Full blocks in the object store, so that a new matcher need not index them again. They are a cache."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import structlog

from endgrain.basics.errors import EndgrainError
from endgrain.matcher.saved import fill
from endgrain.running.disks import require_room
from endgrain.servers.backend import Backend
from endgrain.servers.storage import BLOCKS, DamagedObject

journal = structlog.get_logger(__name__)


class Archive:
    """A block's place in the home names its objects. They are large, so they move in the background."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._moves = backend, ThreadPoolExecutor(2)

    def keep(self, place: Path) -> Future[None]:
        return self._moves.submit(self._keep, place)

    def fetch(self, place: Path, files: Collection[str]) -> Future[None]:
        """Nothing comes if the store lacks the block, or fails."""
        return self._moves.submit(self._fetch, place, files)

    def remove_unless(self, is_wanted: Callable[[Path], bool]) -> None:
        with _noting("old blocks not removed"):
            for key in list(self._backend.store.listing(BLOCKS)):
                if not is_wanted(Path(key).parents[1]):
                    self._backend.store.remove(key)

    def _keep(self, place: Path) -> None:
        with _noting("block not archived"):
            kept = self._keys(place)
            for file in (each for each in place.iterdir() if each.name not in kept):
                self._backend.require_room(file.stat().st_size)
                with file.open("rb") as opened:
                    digest = hashlib.file_digest(opened, "sha256").hexdigest()
                self._backend.store.write_file(f"{_prefix(place)}{file.name}/{digest}", file)

    def _fetch(self, place: Path, files: Collection[str]) -> None:
        def write(folder: Path) -> None:
            for name in files:
                require_room(folder, 0)
                with (folder / name).open("wb") as file:
                    try:
                        self._backend.store.copy(keys[name], file)
                    except DamagedObject:
                        self._backend.store.remove(keys[name])  # so that a sound one takes its place
                        raise

        with _noting("block not fetched"):
            if (keys := self._keys(place)).keys() >= set(files):
                fill(place, write)

    def _keys(self, place: Path) -> dict[str, str]:
        """By file. Each ends in the SHA-256 of its bytes."""
        return {Path(key).parent.name: key for key in self._backend.store.listing(_prefix(place))}


def _prefix(place: Path) -> str:
    return f"{BLOCKS}{place.parent.name}/{place.name}/"


@contextmanager
def _noting(event: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EndgrainError) as error:
        journal.warning(event, error=str(error))

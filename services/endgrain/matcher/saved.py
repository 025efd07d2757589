"""The index, kept in the home so that a restart need not read every template again. It is only a cache."""

import os
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import structlog
from filelock import FileLock

from endgrain.matching.gallery import Gallery

journal = structlog.get_logger(__name__)

Fingerprint = Callable[[int], str | None]
"""Of the template at a position. It tells this gallery from another version's, or a restored one's."""


class SavedGallery(Gallery):
    """Holds the positions from 1 to its length."""

    def save(self, folder: Path, fingerprint: Fingerprint) -> None:
        unfinished, name = folder / "unfinished", _name(len(self), fingerprint)
        try:
            with _lock(folder):
                unfinished.mkdir(exist_ok=True)
                try:
                    self.write(unfinished)
                    for path in unfinished.iterdir():
                        with path.open() as file:
                            os.fsync(file.fileno())
                    for older in set(folder.iterdir()) - {unfinished}:
                        shutil.rmtree(older)
                    unfinished.rename(folder / name)
                finally:
                    shutil.rmtree(unfinished, ignore_errors=True)
        except (OSError, RuntimeError) as error:  # FAISS raises the latter
            journal.warning("index not saved", error=str(error))

    def resume(self, folder: Path, fingerprint: Fingerprint) -> None:
        """Stays empty unless what is saved is the start of this gallery."""
        try:
            with _lock(folder):
                for saved in folder.glob("[0-9]*"):
                    length = int(saved.name.partition("-")[0])
                    if saved.name == _name(length, fingerprint):
                        self.read(saved, range(1, length + 1))
        except (OSError, RuntimeError) as error:
            journal.warning("saved index not read", error=str(error))


def _name(length: int, fingerprint: Fingerprint) -> str:
    return f"{length}-{fingerprint(length)}-{version('endgrain')}"


def _lock(folder: Path) -> FileLock:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder.with_suffix(".lock"))

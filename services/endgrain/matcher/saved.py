"""An index, kept in the home so that a restart need not read every template again. It is only a cache."""

import os
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import structlog
from filelock import FileLock

from endgrain.matching.gallery import Gallery
from endgrain.matching.index import VotingIndex

journal = structlog.get_logger(__name__)

Fingerprint = Callable[[int], str]


def save_gallery(gallery: Gallery, position: int, folder: Path, fingerprint: Fingerprint) -> bool:
    """`position` is the last that the gallery has seen. Returns whether it was saved."""
    unfinished, name = folder / "unfinished", _name(position, fingerprint)
    try:
        with _lock(folder):
            unfinished.mkdir(parents=True, exist_ok=True)
            try:
                for basis, index in gallery.indexes.items():
                    assert isinstance(index, VotingIndex)
                    index.neighbours.write(unfinished / basis)
                    with (unfinished / basis).open() as file:
                        os.fsync(file.fileno())
                for older in set(folder.iterdir()) - {unfinished}:
                    shutil.rmtree(older)
                unfinished.rename(folder / name)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
    except (OSError, RuntimeError) as error:  # FAISS raises the latter
        journal.warning("index not saved", error=str(error))
        return False
    return True


def resume_gallery(gallery: Gallery, positions: range, folder: Path, fingerprint: Fingerprint) -> int | None:
    """Returns the position that was saved. With nothing sound to read, the gallery stays as it is."""
    try:
        with _lock(folder):
            for saved in folder.glob("[0-9]*"):
                position = int(saved.name.partition("-")[0])
                if position in positions and saved.name == _name(position, fingerprint):
                    indexes = {basis: VotingIndex(basis) for basis in gallery.indexes}
                    for basis, index in indexes.items():
                        index.neighbours.read(saved / basis)
                    gallery.indexes.update(indexes)
                    return position
    except (OSError, RuntimeError) as error:
        journal.warning("saved index not read", error=str(error))
    return None


def remove_stale(root: Path, parts: int, fingerprint: Fingerprint) -> None:
    """What was saved for another number of parts, another gallery or another release is never read again."""
    for folder in filter(Path.is_dir, root.glob("part-*")):
        try:
            with _lock(folder):
                is_in_use = f"-of-{parts}-" in folder.name
                for saved in list(folder.iterdir()):
                    position = saved.name.partition("-")[0]
                    if not (
                        is_in_use and position.isdigit() and saved.name == _name(int(position), fingerprint)
                    ):
                        shutil.rmtree(saved)
                if not any(folder.iterdir()):
                    folder.rmdir()
                    if not is_in_use:
                        folder.with_suffix(".lock").unlink(missing_ok=True)
        except OSError as error:
            journal.warning("old index not removed", error=str(error))


def _name(position: int, fingerprint: Fingerprint) -> str:
    return f"{position}-{fingerprint(position)}-{version('endgrain')}"


def _lock(folder: Path) -> FileLock:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder.with_suffix(".lock"))

"""An index, kept in the home so that a restart need not read every template again. It is only a cache."""

import shutil
from collections.abc import Callable
from pathlib import Path

import structlog
from filelock import FileLock

from endgrain.basics.domain import Basis
from endgrain.basics.errors import EndgrainError
from endgrain.matching.gallery import Gallery
from endgrain.matching.index import FORMAT, CodeIndex
from endgrain.running.disks import flush

journal = structlog.get_logger(__name__)

Fingerprint = Callable[[int], str]


def place_of(folder: Path, position: int, fingerprint: Fingerprint) -> Path:
    """Where a block lies that has seen all up to `position`. It has a file for each basis."""
    return folder / f"{position}-{fingerprint(position)}-{FORMAT}"


def is_current(place: Path, parts: int, fingerprint: Fingerprint) -> bool:
    """What was saved for another gallery, number of parts or format is never read again."""
    position = place.name.partition("-")[0]
    is_in_use = f"-of-{parts}-" in place.parent.name
    return is_in_use and position.isdigit() and place == place_of(place.parent, int(position), fingerprint)


def fill(place: Path, write: Callable[[Path], None]) -> bool:
    """`write` fills a folder, which then replaces all that the block had. Returns whether that worked."""
    folder = place.parent
    unfinished = folder / "unfinished"
    try:
        with _lock(folder):
            unfinished.mkdir(parents=True, exist_ok=True)
            try:
                write(unfinished)
                for file in unfinished.iterdir():
                    flush(file)
                for older in set(folder.iterdir()) - {unfinished}:
                    shutil.rmtree(older)
                unfinished.rename(place)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
    except (OSError, EndgrainError) as error:
        journal.warning("index not saved", error=str(error))
        return False
    return True


def save_gallery(gallery: Gallery, place: Path) -> bool:
    def write(folder: Path) -> None:
        for basis, index in gallery.indexes.items():
            assert isinstance(index, CodeIndex)
            index.write(folder / basis)

    return fill(place, write)


def resume_gallery(gallery: Gallery, positions: range, folder: Path, fingerprint: Fingerprint) -> int | None:
    """Maps what was saved, and returns its position. With nothing sound, the gallery stays as it is."""
    try:
        with _lock(folder):
            for saved in folder.glob("[0-9]*"):
                position = int(saved.name.partition("-")[0])
                if position in positions and saved == place_of(folder, position, fingerprint):
                    gallery.indexes.update({basis: _mapped(basis, saved) for basis in gallery.indexes})
                    return position
    except (OSError, ValueError) as error:
        journal.warning("saved index not read", error=str(error))
    return None


def remove_stale(root: Path, parts: int, fingerprint: Fingerprint) -> None:
    for folder in filter(Path.is_dir, root.glob("part-*")):
        try:
            with _lock(folder):
                for saved in list(folder.iterdir()):
                    if not is_current(saved, parts, fingerprint):
                        shutil.rmtree(saved)
                if not any(folder.iterdir()):
                    folder.rmdir()
                    if f"-of-{parts}-" not in folder.name:
                        folder.with_suffix(".lock").unlink(missing_ok=True)
        except OSError as error:
            journal.warning("old index not removed", error=str(error))


def _mapped(basis: Basis, place: Path) -> CodeIndex:
    index = CodeIndex(basis)
    index.map(place / basis)
    return index


def _lock(folder: Path) -> FileLock:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder.with_suffix(".lock"))

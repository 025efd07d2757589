"""Finding the photo files in folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError

SYSTEM_NAMES = frozenset(
    {
        "thumbs.db",
        "ehthumbs.db",
        "desktop.ini",
        "__macosx",
        "@eadir",
        "$recycle.bin",
        "lost+found",
        "system volume information",
    }
)


def is_hidden(name: str) -> bool:
    """What file managers do not show, and so what a user does not mean to send."""
    return name.startswith(".") or name.lower() in SYSTEM_NAMES


def files_in(
    path: Path,
    follow_links: bool = True,
    errors: list[OSError] | None = None,
    ancestors: frozenset[Path] = frozenset(),
) -> Iterator[Path]:
    """The file itself, or all the visible files below a folder. Links are never followed in circles.

    A folder that cannot be listed raises its error, unless there is a list of `errors` to add it to.
    """
    try:
        if not path.is_dir():
            yield path
        elif (real := path.resolve()) not in ancestors:
            for entry in _visible_entries(path):
                if follow_links or not entry.is_symlink():
                    yield from files_in(entry, follow_links, errors, ancestors | {real})
    except OSError as error:
        if errors is None:
            raise
        errors.append(error)


def files_and_closed_folders(path: Path) -> Iterator[Path]:
    """What cannot be listed comes last, so that it gets a result of its own and stops nothing else."""
    errors: list[OSError] = []
    yield from files_in(path, errors=errors)
    for error in errors:
        if error.filename is None or not (closed := Path(error.filename)).parent.is_relative_to(path):
            raise error
        yield closed


def stage_folders(root: Path) -> tuple[list[tuple[Stage, Path]], list[Path]]:
    """The stages' folders, in any letter case and in the order of travel, and what lies beside them."""
    entries = list(_visible_entries(root))
    folders = [
        (stage, entry)
        for stage in Stage
        for entry in entries
        if entry.name.lower() == stage and entry.is_dir()
    ]
    if not folders:
        raise EndgrainError(f"{root} has no folder named {' or '.join(Stage)}.")
    return folders, sorted(set(entries) - {folder for _, folder in folders})


def _visible_entries(folder: Path) -> Iterator[Path]:
    """Only the names are held at once, which keeps a huge folder small in memory."""
    return (folder / name for name in sorted(os.listdir(folder)) if not is_hidden(name))  # noqa: PTH208

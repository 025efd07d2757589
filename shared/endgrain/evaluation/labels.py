"""Reads which photos show which log."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.sheets import Row, read_sheet

TRUTH = "truth.csv"
COLUMNS = {
    "photo": ("file", "file name", "image", "path"),
    "log": ("log id", "label"),
    "stage": (),
    "end": (),
}
ENDS = ("butt", "top")
NOT_PHOTOS = (".csv", ".json", ".md", ".txt", ".xml", ".xlsx")


@dataclass(frozen=True)
class Labelled:
    name: str
    path: Path
    log: str
    stage: Stage
    """Photos that name no stage all count as the forest's."""
    end: str = ""
    """Which of the log's two ends it shows, where both were photographed."""


def read_labels(root: Path, files: Iterable[Path]) -> list[Labelled]:
    """From `truth.csv` if `files`, which lie under `root`, include it; else from a folder for each log."""
    paths = {path.relative_to(root).as_posix(): path for path in files}
    truth = next((path for name, path in paths.items() if name.lower() == TRUTH), None)
    photos = _from_truth(truth, paths) if truth else _from_folders(paths)
    if len({photo.log for photo in photos}) < 2:
        raise EndgrainError(
            f"{root} needs photos of two logs or more: in a folder each, or listed in {TRUTH}."
        )
    return sorted(photos, key=lambda photo: (photo.stage.order, photo.name))


def _from_folders(paths: dict[str, Path]) -> list[Labelled]:
    photos = []
    for name, path in paths.items():
        folders = [folder for folder in name.split("/")[:-1] if folder.lower() not in list(Stage)]
        if folders and path.suffix.lower() not in NOT_PHOTOS:
            end = next((folder.lower() for folder in folders[1:] if folder.lower() in ENDS), "")
            photos.append(Labelled(name, path, folders[0], _stage_in(name), end))
    return photos


def _from_truth(truth: Path, paths: dict[str, Path]) -> list[Labelled]:
    spellings = defaultdict(list)
    for name in paths:
        for spelling in {_loose(name), _loose(name).rpartition("/")[2]}:
            spellings[spelling].append(name)
    photos: dict[str, Labelled] = {}
    for row in read_sheet(truth.read_bytes(), truth.name, COLUMNS, required=("photo", "log")):
        where, given = f"{truth.name}, line {row.line}", row.cells["photo"]
        names = [given] if given in paths else spellings[_loose(given)]
        if len(names) != 1:
            raise EndgrainError(f"{where}: {len(names) or 'no'} files are named {given!r}.")
        if not row.cells["log"]:
            raise EndgrainError(f"{where}: {given!r} has no log.")
        log, end = _loose(row.cells["log"]), _loose(row.cells["end"])
        photo = Labelled(names[0], paths[names[0]], log, _stage_of(row, names[0], where), end)
        if photos.setdefault(photo.name, photo) != photo:
            raise EndgrainError(f"{where}: {given!r} was listed before, with another log or stage.")
    return list(photos.values())


def _stage_of(row: Row, name: str, where: str) -> Stage:
    given = row.cells["stage"].lower()
    if given and given not in list(Stage):
        raise EndgrainError(f"{where}: the stage {given!r} is not one of {', '.join(Stage)}.")
    return Stage(given) if given else _stage_in(name)


def _stage_in(name: str) -> Stage:
    return next(
        (Stage(word) for word in re.findall("[a-z]+", name.lower()) if word in list(Stage)), Stage.FOREST
    )


def _loose(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./").casefold()

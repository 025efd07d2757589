"""A sheet that says where and when each photo was taken."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from endgrain.basics.dates import DateOrder, UnknownOrder, order_of_column, read_time
from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown
from endgrain.custody.formats.cells import ROUNDED
from endgrain.custody.formats.layouts import DELIVERY, MAY_BE_TAGS, SITE, TAG
from endgrain.ingest.bulk.positions import read_angle, split_position
from endgrain.ingest.origin import Origin
from endgrain.sheets.cells import as_name
from endgrain.sheets.grids import Grid
from endgrain.sheets.headings import Column, Layout
from endgrain.sheets.tables import Row, Table, grids_for, read_tables

POSITIONS = ("gps", "geopoint", "position", "location", "coordinates")
"""Survey apps put the name of their question before each part, as in `_gps_latitude`."""
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
MOST_APART_DEGREES = 0.0002
"""Between a position and its parts, which may be rounded."""


def _angle(*headings: str) -> Column:
    return Column((*headings[1:], *(f"{first} {each}" for first in POSITIONS for each in headings)))


LAYOUT = Layout(
    {
        "photo": Column(("file", "file name", "photo name", "photo file", "path", "image", "picture")),
        "stage": Column(is_shared=True),
        "site": SITE,
        "delivery": DELIVERY,
        "tag": TAG,
        "number": Column(("receiver's number", "receiver number", "mill number", "mill no")),
        "time": Column(("taken", "taken at", "captured at", "date time", "timestamp")),
        "date": Column(),
        "time_zone": Column(is_shared=True),
        "latitude": _angle("latitude", "lat"),
        "longitude": _angle("longitude", "lon", "long", "lng"),
        "position": Column(("gps", "coordinates", "geopoint")),
    },
    required=("photo",),
)
Parts = tuple[str, ...]


@dataclass
class ManifestRow:
    line: int
    photo: str
    facts: dict[str, Any]
    """Fields of `Origin`."""
    files: list[PurePosixPath] = field(default_factory=list)


class Manifest:
    def __init__(self, data: bytes, name: str, order: DateOrder | None = None) -> None:
        self._name = name
        grids = grids_for(data, name, LAYOUT)
        tables = read_tables(grids, name, LAYOUT)
        self.notes = list(_unread(grids, tables))
        """What the file holds that is not read."""
        rows = [row for table in tables for row in table.rows]
        if not rows:
            raise EndgrainError(f"{name} lists no photo.")
        for table in tables:
            suspects = [
                heading for heading, meaning in table.headings if not meaning and MAY_BE_TAGS.search(heading)
            ]
            if suspects and "tag" not in table.meanings:
                raise EndgrainError(
                    f"{name}: {suspects[0]!r} may hold tags. Name that column tag, or remove it."
                )
        order = order or order_of_column(map(_time_text, rows))
        self._entries: dict[Parts, ManifestRow] = {}
        for row in rows:
            try:
                self._add(ManifestRow(row.line, as_name(row.cells["photo"]), _facts(row, order)))
            except (ValueError, EndgrainError) as error:
                raise self._error(row.line, str(error)) from None

    def facts_by_file(self, files: Iterable[PurePosixPath]) -> dict[PurePosixPath, dict[str, Any]]:
        """A row may give a file's whole path, a longer one, or as much of its end as tells it apart."""
        by_name = defaultdict(list)
        for parts, entry in self._entries.items():
            by_name[parts[-1]].append((parts, entry))
        for file in files:
            own = _parts(str(file))
            fitting = [(parts, entry) for parts, entry in by_name.get(own[-1], ()) if _ends_alike(parts, own)]
            if own in self._entries:
                self._entries[own].files.insert(0, file)
            else:
                for _, entry in fitting:
                    entry.files.append(file)
        claimed: dict[PurePosixPath, ManifestRow] = {}
        for parts, entry in self._entries.items():
            files = [file for file in entry.files if _parts(str(file)) == parts] or entry.files
            if not files:
                raise self._error(entry.line, f"no photo named {entry.photo!r} is among those sent")
            if len(set(files)) > 1:
                raise self._error(
                    entry.line, f"{entry.photo!r} may be {files[0]} or {files[1]}. Give its folder too"
                )
            if (other := claimed.setdefault(files[0], entry)) is not entry:
                raise self._error(entry.line, f"line {other.line} is also about {files[0]}")
        return {file: entry.facts for file, entry in claimed.items()}

    def _add(self, entry: ManifestRow) -> None:
        if not (parts := _parts(entry.photo)):
            raise ValueError("it names no photo")
        if (other := self._entries.setdefault(parts, entry)).facts != entry.facts:
            raise ValueError(f"line {other.line} says something else about {entry.photo!r}")

    def _error(self, line: int, problem: str) -> EndgrainError:
        return EndgrainError(f"{self._name}, line {line}: {problem.removesuffix('.')}.")


def _unread(grids: Sequence[Grid], tables: Sequence[Table]) -> Iterator[str]:
    for grid in grids:
        if grid.lines and all(table.grid is not grid for table in tables):
            yield f"{grid.name} is not read: it has no table of photos."
    for table in tables:
        if headings := dict.fromkeys(
            heading or "(no heading)" for row in table.rows for heading in row.others
        ):
            yield f"These columns of {table.grid.name} are not read: {', '.join(headings)[:1000]}."
        if lines := [str(line) for line, _ in table.skipped]:
            yield f"These lines of {table.grid.name} are not read: {', '.join(lines)[:200]}."


def _parts(path: str) -> Parts:
    return PurePosixPath(as_shown(path).replace("\\", "/").casefold()).parts


def _ends_alike(first: Parts, second: Parts) -> bool:
    return all(ours == theirs for ours, theirs in zip(reversed(first), reversed(second), strict=False))


def _time_text(row: Row) -> str:
    return " ".join(f"{row.cells['date']} {row.cells['time']}".split())


def _facts(row: Row, order: DateOrder | None) -> dict[str, Any]:
    cells = row.cells
    facts: dict[str, Any] = {
        name: text
        for name in ("site", "delivery", "tag", "number", "time_zone")
        if (text := as_shown(as_name(cells[name])))
    }
    for name, text in facts.items():
        if CONTROL.search(text):
            raise ValueError(f"the {name} {text[:60]!r} holds a line break or another control character")
        if ROUNDED.fullmatch(text):
            raise ValueError(f"the spreadsheet has rounded the {name} to {text}. Format that column as text")
    if stage := cells["stage"].lower():
        if stage not in tuple(Stage):
            raise ValueError(f"{cells['stage']!r} is not a stage. Use {', '.join(Stage)}")
        facts["stage"] = Stage(stage)
    if time := _time_text(row):
        try:
            facts["taken_at"] = read_time(time, order)
        except UnknownOrder as error:
            raise ValueError(f"{error}, or say which with --date-order") from None
    whole = _position(split_position(cells["position"])) if cells["position"] else {}
    parts = _position((cells["latitude"], cells["longitude"]))
    for name in whole.keys() & parts.keys():
        if abs(whole[name] - parts[name]) > MOST_APART_DEGREES:
            raise ValueError(
                f"its position has the {name} {whole[name]}, and its {name} column {parts[name]}"
            )
    facts |= parts | whole
    Origin(**{"stage": Stage.SAWMILL, **facts})  # checks them now, while the line is known
    return facts


def _position(texts: tuple[str, str]) -> dict[str, float]:
    angles = {}
    for name, text, hemispheres in zip(("latitude", "longitude"), texts, ("NS", "EW"), strict=True):
        if re.fullmatch(r"-?\d([.,]\d{1,4})?E[-+]\d+", text, re.IGNORECASE):  # it may be kilometres off
            raise ValueError(f"the spreadsheet has rounded the {name} to {text}. Format that column as text")
        if text:
            angles[name] = read_angle(text, hemispheres)
    return angles

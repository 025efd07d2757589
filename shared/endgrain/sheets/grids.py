"""A file's cells as text, before anything is known of what they mean."""

import csv
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import UNSEEN
from endgrain.sheets import ods, xlsx
from endgrain.sheets.archives import ZIP, opened_archive
from endgrain.sheets.cells import Line, Merge, Sheet, merged_with
from endgrain.sheets.delimited import SEPARATORS, encoding_of, lines_of
from endgrain.sheets.limits import (
    MOST_CELLS,
    MOST_CHARACTERS,
    MOST_COLUMNS,
    MOST_ROWS,
    MOST_SHEETS,
    MOST_WITH_BLANKS,
    refuse_over,
)

TOP_LINES = 60
"""How far down the header may stand."""
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
WORKBOOK = "workbook"
PADDING = " \t\r\n\xa0\x1a"
MOST_SHARED_TEXTS = 100_000


@dataclass(frozen=True)
class Grid:
    name: str
    """The file's, and the sheet's if there are several."""
    form: str
    lines: list[Line]
    """Those with any text. Their cells are trimmed."""


def read_grids(data: bytes, name: str, known_in: Callable[[list[Line]], int]) -> list[Grid]:
    """One for text, and one for each visible sheet of a workbook. `known_in` counts the known headings."""
    if not data:
        raise EndgrainError(f"{name} is empty.")
    if data.startswith(OLD_OFFICE):
        from endgrain.sheets import xls

        return _of_workbook(xls.sheets_of(data, name), name)
    if data.startswith(ZIP):
        with opened_archive(data, name, "a workbook") as archive:
            if "mimetype" in archive.namelist():
                return _of_workbook(ods.sheets_of(archive, name), name)
            return _of_workbook(xlsx.Workbook(archive, name).sheets(), name)
    return [_of_text(data, name, known_in)]


class _Keeper:
    """Trims a file's lines, and holds them to the limits as they come."""

    def __init__(self, name: str) -> None:
        self._name, self._rows, self._cells, self._characters, self._with_blanks = name, 0, 0, 0, 0
        self._texts: dict[str, str] = {}

    def kept(self, lines: Iterable[Line]) -> Iterator[Line]:
        for line, given in lines:
            self._with_blanks += len(given)
            refuse_over(self._with_blanks, MOST_WITH_BLANKS, "cells, with the blank ones", self._name)
            if any(given) and any(cells := [cell and self._trimmed(cell) for cell in given]):
                # A header that ends in separators makes room for cells below it.
                while not cells[-1] and (self._rows >= TOP_LINES or len(cells) > MOST_COLUMNS):
                    cells.pop()
                self._rows += 1
                refuse_over(self._rows, MOST_ROWS, "rows", self._name)
                refuse_over(len(cells) - cells.count(""), MOST_COLUMNS, "columns", self._name)
                self.count(len(cells), sum(map(len, given)))
                yield line, cells[:]  # a copy has no spare room
            else:
                self.count(0, sum(map(len, given)))

    def count(self, cells: int, characters: int = 0) -> None:
        self._cells, self._characters = self._cells + cells, self._characters + characters
        refuse_over(self._cells, MOST_CELLS, "cells", self._name)
        refuse_over(self._characters, MOST_CHARACTERS, "characters", self._name)

    def _trimmed(self, cell: str) -> str:
        """Equal texts share their memory."""
        if type(cell) is not str:
            return cell
        text = (cell if cell.isascii() else UNSEEN.sub("", cell)).strip(PADDING)
        if len(self._texts) > MOST_SHARED_TEXTS:
            self._texts.clear()
        return self._texts.setdefault(text, text)


def _of_text(data: bytes, name: str, known_in: Callable[[list[Line]], int]) -> Grid:
    encoding = encoding_of(data, name)

    def lines(separator: str) -> Iterator[Line]:
        return _Keeper(name).kept(lines_of(data, encoding, separator))

    try:
        separator = max(SEPARATORS, key=lambda each: _fitness(lines(each), known_in))
        return Grid(name, f"text in {encoding}", list(lines(separator)))
    except UnicodeDecodeError:
        raise EndgrainError(f"{name} is damaged {encoding} text. Save it again as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise EndgrainError(f"{name}: {error}. Is a quotation mark left open?") from None


def _fitness(lines: Iterator[Line], known_in: Callable[[list[Line]], int]) -> tuple[float, ...]:
    """The right separator shows the most headings. A lone one may be a title above unknown ones."""
    top: list[Line] = []
    with suppress(csv.Error):  # if the lines before it show that this is the separator, the fault is reported
        top.extend(islice(lines, TOP_LINES))
    known, split = known_in(top), sum(len(cells) > 1 for _, cells in top) / max(len(top), 1)
    return known if known > 1 else 0, split > 0.5, known, 0 if known else split


def _of_workbook(sheets: Iterator[Sheet], name: str) -> list[Grid]:
    keeper, found = _Keeper(name), []
    for sheet in sheets:
        lines = list(keeper.kept(sheet.lines))
        _spread(sheet.merges, lines, keeper, name)
        found.append((sheet.title, lines))
        refuse_over(len(found), MOST_SHEETS, "sheets", name)
    return [
        Grid(f"{name}, sheet {title}" if len(found) > 1 else name, WORKBOOK, lines) for title, lines in found
    ]


def _spread(merges: list[Merge], lines: list[Line], keeper: _Keeper, name: str) -> None:
    numbers, covered = [number for number, _ in lines], 0
    for first, last, column in merges:
        start, end = bisect_left(numbers, first), bisect_left(numbers, last + 1)
        if start < end and numbers[start] == first and any(top := lines[start][1][column : column + 1]):
            merged = merged_with(top[0])
            refuse_over(covered := covered + end - start, MOST_CELLS, "merged cells", name)
            for _, cells in lines[start + 1 : end]:
                keeper.count(lacking := max(0, column + 1 - len(cells)), len(merged))
                cells += [""] * lacking
                cells[column] = merged

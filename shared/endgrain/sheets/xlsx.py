"""The visible sheets of an Excel workbook, read as a stream.

The libraries for this either make room for every empty cell, or give neither formats nor merged cells.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from endgrain.sheets.cells import UNCALCULATED, Line, Merge, Sheet
from endgrain.sheets.limits import (
    LAST_COLUMN,
    MOST_CELLS,
    MOST_CHARACTERS,
    MOST_ROWS,
    MOST_SHEETS,
    refuse_over,
)
from endgrain.sheets.markup import Markup
from endgrain.sheets.number_formats import BUILT_IN, NumberFormat

MOST_STYLES = 100_000
TRUE = ("1", "true")
ESCAPE = re.compile(r"_x((?!D[89A-F])[0-9A-F]{4})_", re.IGNORECASE)
PLAIN = NumberFormat("")


class Workbook:
    """Raises ValueError or LookupError if it is damaged."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive, self._name, self._markup = archive, name, Markup(name)
        self._members = {each.replace("\\", "/").lower(): each for each in archive.namelist()}
        self._strings: list[str] = []
        self._formats: list[NumberFormat] = []
        self._is_from_1904 = self._awaits_calculation = False

    def sheets(self) -> Iterator[Sheet]:
        main = next((path for kind, path in self._links("").values() if kind == "officeDocument"), "")
        if not main.endswith(".xml"):
            raise ValueError("save it as .xlsx")
        shown, links = self._read_settings(main), self._links(main)
        by_kind = dict(links.values())
        if "sharedStrings" in by_kind:
            self._read_strings(by_kind["sharedStrings"])
        if "styles" in by_kind:
            self._read_formats(by_kind["styles"])
        for title, link in shown:
            kind, path = links[link]
            if kind == "worksheet":
                merges: list[Merge] = []
                yield Sheet(title, self._lines(path, merges), merges)

    def _pieces(self, path: str, whole: Collection[str] = ()) -> Iterator[tuple[int, Element]]:
        if path.lower() not in self._members:
            raise ValueError(f"it lacks its part {path}")
        with self._archive.open(self._members[path.lower()]) as part:
            yield from self._markup.pieces(part, whole)

    def _links(self, path: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and the path of each part that this one refers to."""
        folder, file = posixpath.split(path)
        links = {}
        for _, link in self._pieces(posixpath.join(folder, "_rels", f"{file}.rels")):
            if link.tag == "Relationship":
                target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
                links[link.attrib["Id"][:100]] = posixpath.basename(link.attrib["Type"])[:100], target[:300]
                refuse_over(len(links), 10 * MOST_SHEETS, "parts", self._name)
        return links

    def _read_settings(self, path: str) -> list[tuple[str, str]]:
        """Returns the title and the link of each visible sheet."""
        shown = []
        for _, each in self._pieces(path):
            if each.tag == "workbookPr":
                self._is_from_1904 |= each.get("date1904") in TRUE
            elif each.tag == "calcPr":
                self._awaits_calculation = each.get("fullCalcOnLoad") in TRUE
            elif each.tag == "sheet" and each.get("state", "visible") == "visible":
                link = next((value for key, value in each.items() if key.endswith(":id")), "")
                shown.append((each.get("name", "")[:100], link[:100]))
                refuse_over(len(shown), MOST_SHEETS, "sheets", self._name)
        return shown

    def _read_strings(self, path: str) -> None:
        characters = 0
        for _, each in self._pieces(path, {"si"}):
            if each.tag == "si":
                self._strings.append(text := _text(each))
                refuse_over(len(self._strings), MOST_CELLS, "cells", self._name)
                refuse_over(characters := characters + len(text), MOST_CHARACTERS, "characters", self._name)

    def _read_formats(self, path: str) -> None:
        formats = {key: NumberFormat(written, self._is_from_1904) for key, written in BUILT_IN.items()}
        section = ""
        for depth, each in self._pieces(path):
            if depth == 1:
                section = each.tag
            elif (section, each.tag) == ("numFmts", "numFmt"):
                formats[int(each.attrib["numFmtId"])] = NumberFormat(
                    each.get("formatCode", ""), self._is_from_1904
                )
                refuse_over(len(formats), MOST_STYLES // 10, "number formats", self._name)
            elif (section, each.tag) == ("cellXfs", "xf"):
                self._formats.append(formats.get(int(each.get("numFmtId", 0)), PLAIN))
                refuse_over(len(self._formats), MOST_STYLES, "styles", self._name)

    def _lines(self, path: str, merges: list[Merge]) -> Iterator[Line]:
        line = 0
        for _, each in self._pieces(path, {"row"}):
            if each.tag == "row":
                line = int(each.get("r", line + 1))
                yield line, self._cells(each)
            elif each.tag == "mergeCell":
                first, _, last = each.attrib["ref"].partition(":")
                merges.append((_line_of(first), _line_of(last or first), _column_of(first)))
                refuse_over(len(merges), 5 * MOST_ROWS, "merged cells", self._name)

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = -1
        for cell in row:
            column = _column_of(place) if (place := cell.get("r")) else column + 1
            if len(cell) and (text := self._value(cell)):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        return cells

    def _value(self, cell: Element) -> str:
        kind, written = cell.get("t", "n"), cell.findtext("v")
        if written in (None, "", "0") and cell.find("f") is not None:
            is_result = written == "0" or (kind, written) == ("str", "") or cell.find("is") is not None
            if self._awaits_calculation or not is_result:
                return UNCALCULATED
        if kind == "inlineStr":
            return "".join(map(_text, cell.findall("is")))
        if not written:
            return ""
        if kind == "s":
            return self._strings[int(written)]
        if kind == "b":
            return str(written in TRUE)
        if kind != "n":
            return _unescaped(written)
        style = int(cell.get("s", 0))
        return (self._formats[style] if style < len(self._formats) else PLAIN).cell(float(written))


def _text(string: Element) -> str:
    """Plain or in runs of several fonts, and without its guide to pronunciation."""
    runs = [string, *string.findall("r")]
    return _unescaped("".join(run.findtext("t", "") for run in runs))


def _unescaped(text: str) -> str:
    return ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _line_of(place: str) -> int:
    return int(re.sub(r"\D", "", place))


def _column_of(place: str) -> int:
    return _column_named(place.rstrip("0123456789")[:5])


@lru_cache(LAST_COLUMN)
def _column_named(letters: str) -> int:
    column = 0
    for letter in letters.strip("$").upper():
        column = 26 * column + ord(letter) - ord("A") + 1
    if not 0 < column <= LAST_COLUMN:
        raise ValueError(f"it has no column {letters}")
    return column - 1

"""The visible sheets of an OpenDocument workbook, read as a stream. One element may stand for many cells."""

import re
from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from endgrain.sheets.cells import UNCALCULATED, Line, Merge, Sheet, code, digits_of, number
from endgrain.sheets.limits import LAST_COLUMN, MOST_ROWS, MOST_SHEETS, refuse_over
from endgrain.sheets.markup import Markup

AMOUNT = re.compile(r"([1-9]\d{0,2}(?:[\s.,'\u2019]\d{3})+)([.,]00?)?")
"""A whole number with its thousands set apart, which is no code."""
SCIENTIFIC = re.compile(r"[\d.,]+E[-+]\d+")
DURATION = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")


def sheets_of(archive: ZipFile, name: str) -> Iterator[Sheet]:
    """Raises ValueError or LookupError if it is damaged."""
    if b"encryption-data" in archive.open("META-INF/manifest.xml").read(10**6):
        raise ValueError("it has a password; save a copy without one")
    with archive.open("content.xml") as part:
        pieces = Markup(name).pieces(part, {"table-row", "style", "dde-links"})
        for (_, title), rows in groupby(_rows(pieces, name), lambda each: each[0]):
            merges: list[Merge] = []
            yield Sheet(title, _lines((row for _, row in rows), merges, name), merges)


def _rows(pieces: Iterator[tuple[int, Element]], name: str) -> Iterator[tuple[tuple[int, str], Element]]:
    """Each with the number and the title of its sheet."""
    hidden_styles, count, title = set(), 0, None
    for _, each in pieces:
        if each.tag == "style" and any(part.get("table:display") == "false" for part in each):
            hidden_styles.add(each.get("style:name", "")[:100])
            refuse_over(len(hidden_styles), MOST_SHEETS, "sheets", name)
        elif each.tag == "table":
            is_hidden = each.get("table:style-name") in hidden_styles
            count, title = count + 1, None if is_hidden else each.get("table:name", "")[:100]
        elif each.tag == "table-row" and title is not None:
            yield (count, title), each


def _lines(rows: Iterator[Element], merges: list[Merge], name: str) -> Iterator[Line]:
    line = 1
    for row in rows:
        cells: list[str] = []
        column = 0
        for cell in row:
            width = _count(cell, "number-columns-repeated")
            if (text := _value(cell)).strip():
                if column + width > LAST_COLUMN:
                    raise ValueError(f"line {line} has over {LAST_COLUMN:,} columns")
                cells += [""] * (column - len(cells)) + [text] * width
                if (height := _count(cell, "number-rows-spanned")) > 1:
                    merges.append((line, line + height - 1, column))
                    refuse_over(len(merges), 5 * MOST_ROWS, "merged cells", name)
            column += width
        height = _count(row, "number-rows-repeated")
        if cells:
            refuse_over(height, MOST_ROWS, "rows", name)
            yield from ((each, cells) for each in range(line, line + height))
        line += height


def _count(element: Element, attribute: str) -> int:
    return max(1, int(element.get(f"table:{attribute}", 1)))


def _value(cell: Element) -> str:
    kind, paragraphs = cell.get("office:value-type"), cell.findall("p")
    shown = "\n".join(map(_text, paragraphs))
    if "table:formula" in cell.attrib and not paragraphs and cell.get("office:value", "0") in ("0", ""):
        return "" if kind == "string" else UNCALCULATED
    if cell.get("calcext:value-type") == "error":
        return shown if shown.startswith("#") else "#VALUE!"
    if kind in ("float", "percentage", "currency"):
        return _number(float(cell.attrib["office:value"]), shown.strip())
    if kind == "time" and (time := DURATION.fullmatch(cell.get("office:time-value", ""))):
        return ":".join(f"{int(float(part)):02}" for part in time.groups())
    return cell.get("office:date-value") or cell.get("office:string-value") or shown


def _number(value: float, shown: str) -> str:
    amount = AMOUNT.fullmatch(shown)
    if not shown or SCIENTIFIC.fullmatch(shown) or (amount and digits_of(amount[1]) == number(value)):
        return number(value)
    return code(value, shown if value.is_integer() else shown.replace(",", "."))


def _text(element: Element) -> str:
    if element.tag == "s":
        return " " * min(int(element.get("text:c", 1)), 10)
    own = {"tab": "\t", "line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_text(part) + (part.tail or "") for part in element)

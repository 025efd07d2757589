"""A sheet's cells as text, and what a workbook knows of them besides."""

from collections.abc import Iterator
from dataclasses import dataclass, field

EXACT_DIGITS = 15
"""A spreadsheet keeps no more of a number."""

Line = tuple[int, list[str]]
"""Its number in the file, and its cells."""
Merge = tuple[int, int, int]
"""The first and the last line of a merged cell, and its column counted from 0."""


class Number(str):
    """A cell that a workbook holds as a number, so its point is a decimal point."""

    __slots__ = ()


class Code(Number):
    """A whole number that the sheet shows with more than its digits, such as 000123 or K-123."""

    __slots__ = ("shown",)
    shown: str | None
    """None if its format has conditions, which are not worked out."""


class Merged(str):
    """A cell that is merged with the one above it. It shares that one's name, and has no quantity itself."""

    __slots__ = ()


class Uncalculated(str):
    """A formula that no spreadsheet has worked out. Programs that write workbooks leave 0 or nothing."""

    __slots__ = ()


UNCALCULATED = Uncalculated("0")


@dataclass
class Sheet:
    title: str
    lines: Iterator[Line]
    merges: list[Merge] = field(default_factory=list)
    """It is complete once the lines have been read."""


def number(value: float) -> Number:
    return Number(f"{value:.{EXACT_DIGITS}g}")


def code(value: float, shown: str | None) -> Number:
    if shown == (plain := number(value)) or not plain.isdecimal():
        return plain
    cell = Code(plain)
    cell.shown = shown
    return cell


def as_name(cell: str) -> str:
    """A tag or a name is what the sheet shows, while a quantity is the number behind it."""
    if not isinstance(cell, Code):
        return cell
    if cell.shown is None:
        raise ValueError("its number format may show it otherwise; format its column as text")
    return cell.shown

"""A sheet's cells as text, and what a workbook knows of them besides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

EXACT_DIGITS = 15
"""A spreadsheet keeps no more of a number."""
ZERO_DECIMALS = re.compile(r"[.,]0+")

Line = tuple[int, list[str]]
"""Its number in the file, and its cells."""
Merge = tuple[int, int, int]
"""The first and the last line of a merged cell, and its column counted from 0."""


class Number(str):
    """A cell that a workbook holds as a number, so its point is a decimal point."""

    __slots__ = ()


class Code(Number):
    """A number that the sheet shows otherwise than by its digits, such as 000123, K-123, 12.10 or 70%."""

    __slots__ = ("shown",)
    shown: str | None
    """None if its format hides some of its digits, or has conditions, which are not worked out."""


class Merged(str):
    """A cell that is merged with the one above it. It shares that one's name, and has no quantity itself."""

    __slots__ = ("top",)
    top: str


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
    """A whole number that is shown as 123.00 is still 123."""
    plain = number(value)
    if value < 0 or "e" in plain or shown == plain:
        return plain
    if shown and shown.startswith(plain) and ZERO_DECIMALS.fullmatch(shown, len(plain)):
        return plain
    cell = Code(plain)
    cell.shown = shown if shown and digits_of(plain).strip("0") in digits_of(shown) else None
    return cell


def digits_of(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def merged_with(top: str) -> Merged:
    cell = Merged(top)
    cell.top = top.top if isinstance(top, Merged) else top
    return cell


def as_name(cell: str) -> str:
    """A tag or a name is what the sheet shows, while a quantity is the number behind it."""
    if not isinstance(own := cell.top if isinstance(cell, Merged) else cell, Code):
        return cell
    if own.shown is None:
        raise ValueError("its number format may show it otherwise; format its column as text")
    return own.shown

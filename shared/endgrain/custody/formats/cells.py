"""Numbers and dates as people type them. What has two readings is refused, never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from endgrain.basics.dates import DateOrder, order_shown_by, read_time
from endgrain.sheets.cells import Number

SPACES = re.compile(r"[\s'\u2019]")
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
"""A long number that a spreadsheet has cut short, so that many tags would read as one."""


def read_number(text: str, plausible: tuple[float, float], point: str | None = None) -> float:
    """1,234 is a thousand or one and a bit.

    It is read only if just one of them is `plausible`, or if the column's decimal `point` is known.
    """
    readings = readings_of(text)
    if not readings:
        raise ValueError("it is not a number")
    if len(values := set(readings.values())) > 1:
        low, high = sorted(values, key=abs)
        values = {value for value in values if plausible[0] <= value <= plausible[1]}
        if len(values) != 1 and point:
            return readings[point]
        if len(values) != 1:
            raise ValueError(f"it could be {low:g} or {high:g}; write {low:.4f} or {high:g}")
    return values.pop()


def readings_of(text: str) -> dict[str, float]:
    """By the decimal point that each assumes."""
    if isinstance(text, Number):
        return {".": float(text)}
    plain = SPACES.sub("", unicodedata.normalize("NFKC", text)).replace("\u2212", "-")
    readings = {}
    for point, group in (".,", ",."):
        whole = rf"(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)"
        if re.fullmatch(rf"[+-]?(?=.*\d){whole}(\{point}\d*)?([eE][+-]?\d{{1,2}})?", plain, re.ASCII):
            with suppress(ValueError):
                readings[point] = float(plain.replace(group, "").replace(point, "."))
    return readings


def decimal_point_of(numbers: Iterable[str]) -> str | None:
    """If those that have only one reading agree on it."""
    points = {min(each) for number in numbers if len(each := readings_of(number)) == 1}
    return points.pop() if len(points) == 1 else None


def read_date(text: str, order: DateOrder | None = None) -> date:
    return read_time(text, order or order_shown_by(text)).date()

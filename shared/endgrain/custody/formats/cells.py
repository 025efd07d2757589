"""Numbers and dates as people type them. What has two readings is refused, never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

from endgrain.dates import order_shown_by, read_time

SPACES = re.compile(r"[\s'\u2019]")
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
"""A long number that a spreadsheet has cut short, so that many tags would read as one."""


def read_number(text: str, plausible: tuple[float, float]) -> float:
    """1,234 is a thousand or one and a bit, so it is read only if just one of them is `plausible`."""
    plain = SPACES.sub("", unicodedata.normalize("NFKC", text)).replace("\u2212", "-")
    readings = set()
    for point, group in (".,", ",."):
        whole = rf"(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)"
        if re.fullmatch(rf"[+-]?(?=.*\d){whole}(\{point}\d*)?([eE][+-]?\d{{1,2}})?", plain, re.ASCII):
            with suppress(ValueError):
                readings.add(float(plain.replace(group, "").replace(point, ".")))
    if not readings:
        raise ValueError("it is not a number")
    if len(readings) > 1:
        low, high = sorted(readings, key=abs)
        readings = {value for value in readings if plausible[0] <= value <= plausible[1]}
        if len(readings) != 1:
            raise ValueError(f"it could be {low:g} or {high:g}; write {low:.4f} or {high:g}")
    return readings.pop()


def read_date(text: str) -> date:
    return read_time(text, order_shown_by(text)).date()

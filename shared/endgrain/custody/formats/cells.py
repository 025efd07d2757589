"""Numbers and dates as people type them. What has two readings is refused, never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime

SPACES = re.compile(r"[\s'\u2019]")
TIME_OF_DAY = re.compile(r"[ T]\d{1,2}:\d\d.*$")
SPELLED_OUT = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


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
    day = TIME_OF_DAY.sub("", text).strip()
    with suppress(ValueError):
        return date.fromisoformat(day)
    if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", day):
        return date(*map(int, found.groups()))
    if found := re.fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})", day):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if found[2] == "." or first > 12 or first == second:
            return date(year, second, first)
        if second > 12:
            return date(year, first, second)
        raise ValueError("either number could be the month; write it as year-month-day")
    for layout in SPELLED_OUT:
        with suppress(ValueError):
            return datetime.strptime(" ".join(re.split(r"[\s,.-]+", day)), layout).date()
    raise ValueError("it is not a date; write it as year-month-day")

"""A manifest's times and positions, as people and spreadsheets write them. Raises ValueError."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from enum import StrEnum

from dateutil import parser

SPREADSHEET_EPOCH = datetime(1899, 12, 30)
PLAUSIBLE_SERIALS = (30_000, 80_000)
NUMBER = r"\d+(?:[.,]\d+)?"
ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-+\u2212])?(?P<degrees>{NUMBER})\s*"
    rf"(?:[°º]\s*(?:(?P<minutes>{NUMBER})\s*['\u2032\u2019]\s*(?:(?P<seconds>{NUMBER})\s*(?:[\"\u2033\u201d]|''))?)?)?"
    r"\s*(?P<after>[NSEW])?"
)
DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def order_shown_by(text: str) -> DateOrder | None:
    """Only where the date cannot be read the other way."""
    if not (found := DAY_AND_MONTH.match(text)) or (found[2] == "-" and len(found[4]) == 2):
        return None
    if int(found[3]) > 12:
        return DateOrder.MONTH_FIRST
    return DateOrder.DAY_FIRST if int(found[1]) > 12 or found[2] == "." else None


def read_time(text: str, order: DateOrder | None) -> datetime:
    if re.fullmatch(NUMBER, text) and PLAUSIBLE_SERIALS[0] < (days := _number(text)) < PLAUSIBLE_SERIALS[1]:
        return SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
    written = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text)  # as EXIF writes it
    written = re.sub(r"(UTC|GMT)(?=[-+])", "", written)  # dateutil would reverse the sign
    if found := DAY_AND_MONTH.match(written):
        written = _year_first(found, order) + written[found.end() :]
    written = re.sub(
        r"(?<=\d[ T]\d\d)\.(\d\d)(?:\.(\d\d))?(?![\d.])",
        lambda clock: f":{clock[1]}:{clock[2] or 0:0>2}",
        written,
    )
    try:
        # What differs between the two was not in the text.
        first, second = (
            parser.parse(written, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)
            for n in (0, 1)
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time that can be read. Write it as 2026-03-04 15:30") from None
    if first != second or not 1970 < first.year < 2200:
        raise ValueError(f"{text!r} is not a whole date. Write it as 2026-03-04 15:30")
    return first  # type: ignore[no-any-return]


def _year_first(found: re.Match[str], order: DateOrder | None) -> str:
    first, separator, second, year = found.groups()
    if order is None and separator == "-" and len(year) == 2:
        raise ValueError(f"{found[0]!r} may begin with its year or its day. Write the year in full")
    if order is None and int(first) != int(second):
        raise ValueError(f"{found[0]!r} may be day or month first. Say which with --date-order")
    day, month = (second, first) if order is DateOrder.MONTH_FIRST else (first, second)
    if not 1 <= int(month) <= 12:
        raise ValueError(f"{found[0]!r} is not a {order} date")
    return f"{year if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2}"


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name is not None:
        raise ValueError  # names such as CST mean several zones
    return None if offset is None else timezone(timedelta(seconds=offset))


def read_angle(text: str, hemispheres: str) -> float:
    """`hemispheres` is NS or EW."""
    if re.fullmatch(r"-?\d[.,]\d{5,}E[-+]\d\d", text, re.IGNORECASE):  # with fewer digits, it was rounded
        return _number(text)
    found = ANGLE.fullmatch(text.upper())
    letter = (found["before"] or "") + (found["after"] or "") if found else ""
    if not found or letter not in ("", *hemispheres) or (letter and found["sign"]):
        kind = "latitude" if hemispheres == "NS" else "longitude"
        raise ValueError(f"{text!r} is not a {kind}. Write it in degrees, as 59.3293")
    parts = (
        _number(found[part] or "0") / 60**place
        for place, part in enumerate(("degrees", "minutes", "seconds"))
    )
    return sum(parts) * (-1 if found["sign"] in ("-", "\u2212") or letter == hemispheres[1] else 1)


def split_position(text: str) -> tuple[str, str]:
    for separator in (r"\s*;\s*", r",\s+", r"(?<=[NSns])[\s,]+(?=\d)", r"\s+", ","):
        if len(halves := re.split(separator, text.strip("()"))) == 2 and (separator != "," or "." in text):
            return halves[0], halves[1]
    raise ValueError(f"{text!r} is not a position. Write it as 59.3293, 18.0686")


def _number(text: str) -> float:
    return float(text.replace(",", "."))

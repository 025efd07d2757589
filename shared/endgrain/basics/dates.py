"""Dates and times as people and spreadsheets write them. What has two readings raises ValueError."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from enum import StrEnum
from zoneinfo import ZoneInfo

from dateutil import parser

SPREADSHEET_EPOCH = datetime(1899, 12, 30)
SERIAL = re.compile(r"[3-7]\d{4}([.,]\d+)?")
"""Days since that epoch, from 1982 to 2119."""
DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d|^\d{4}\s|^\d{8}")
DOUBTFUL_ZONE = re.compile(r":\d\d\s*(?![AP]M)[A-Z]{2,}\s*[-+]\d|-\d\d[ T]\d\d?[-+]\d")
"""A named zone with an offset, which dateutil reverses; or a clock that it would take for an offset."""


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class UnknownOrder(ValueError):
    pass


def order_shown_by(text: str) -> DateOrder | None:
    """Only where the date cannot be read the other way."""
    if not (found := DAY_AND_MONTH.match(text)) or _may_begin_with_year(found):
        return None
    if int(found[3]) > 12:
        return DateOrder.MONTH_FIRST
    return DateOrder.DAY_FIRST if int(found[1]) > 12 or found[2] == "." else None


def order_of_column(texts: Iterable[str]) -> DateOrder | None:
    """One clear date settles the order of the others, unless another shows the opposite."""
    shown = set(map(order_shown_by, texts)) - {None}
    return shown.pop() if len(shown) == 1 else None


def read_time(text: str, order: DateOrder | None) -> datetime:
    if SERIAL.fullmatch(text):
        return SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    written = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text)  # as EXIF writes it
    written = re.sub(r"(UTC|GMT)\s*(?=[-+])", "", written)  # dateutil would reverse the sign
    if found := DAY_AND_MONTH.match(written):
        written = _year_first(found, order) + written[found.end() :]
    written = re.sub(
        r"(?<=\d[ T]\d\d)\.(\d\d)(?:\.(\d\d))?(?![\d.])",
        lambda clock: f":{clock[1]}:{clock[2] or 0:0>2}",
        written,
    )
    if DOUBTFUL_ZONE.search(written):
        raise ValueError(f"{text!r} has no clear zone. Write it as 2026-03-04 15:30+01:00")
    try:
        # What differs between the two was not in the text.
        first, second = (
            parser.parse(written, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)
            for n in (0, 1)
        )
        other_way = (
            first if YEAR_FIRST.search(written) else parser.parse(written, dayfirst=True, tzinfos=_zone)
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time that can be read. Write it as 2026-03-04 15:30") from None
    if first != second or not 1970 < first.year < 2200:
        raise ValueError(f"{text!r} is not a whole date. Write it as 2026-03-04 15:30")
    if other_way.date() != first.date():
        raise ValueError(f"{text!r} may be day or month first. Write it as 2026-03-04 15:30")
    if not YEAR_FIRST.search(written) and _differs_year_first(written, first):
        raise ValueError(f"{text!r} may have its year first or last. Write it as 2026-03-04 15:30")
    return first  # type: ignore[no-any-return]


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone. Use a name such as Europe/Stockholm") from None


def _year_first(found: re.Match[str], order: DateOrder | None) -> str:
    first, _, second, year = found.groups()
    if order is None and _may_begin_with_year(found):
        raise UnknownOrder(f"{found[0]!r} may have its year first or last. Write it as 2026-03-04")
    if order is None and int(first) != int(second):
        raise UnknownOrder(f"{found[0]!r} may be day or month first. Write it as year-month-day")
    day, month = (second, first) if order is DateOrder.MONTH_FIRST else (first, second)
    if not 1 <= int(month) <= 12:
        raise ValueError(f"{found[0]!r} is not a {order} date")
    return f"{year if len(year) == 4 else ('19' if year >= '70' else '20') + year}-{month:0>2}-{day:0>2}"


def _may_begin_with_year(found: re.Match[str]) -> bool:
    try:
        datetime.strptime(f"{found[1]} {found[3]} {found[4]}", "%y %m %d")
    except ValueError:
        return False
    return True


def _differs_year_first(written: str, reading: datetime) -> bool:
    """Beside a month's name the year is last, as spreadsheets write 04-Mar-26."""
    if not any(map(parser.parserinfo().month, re.findall("[A-Za-z]+", written))):
        with suppress(ValueError):
            return bool(parser.parse(written, yearfirst=True, tzinfos=_zone).date() != reading.date())
    return False


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name is not None:
        raise ValueError  # names such as CST mean several zones
    return None if offset is None else timezone(timedelta(seconds=offset))

"""A calendar month, written as 2026-03."""

import calendar
import datetime
import re
from typing import Annotated

from pydantic import AfterValidator


def _checked(text: str) -> str:
    if not re.fullmatch(r"[12][0-9]{3}-(0[1-9]|1[0-2])", text := text.strip()):
        raise ValueError("a month is written as 2026-03")
    return text


Month = Annotated[str, AfterValidator(_checked)]


def days_of(month: str) -> tuple[datetime.date, datetime.date]:
    """Its first and its last."""
    first = datetime.date.fromisoformat(f"{month}-01")
    return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])


def month_of(day: datetime.date) -> str:
    return day.isoformat()[:7]

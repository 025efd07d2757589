"""Which of a camera's times to believe. A wrong one would charge an honest log with fraud."""

from datetime import UTC, datetime, timedelta, timezone

FIRST_YEAR = 2001
"""Clocks that have lost their battery start again in 1970, 1980 or 2000."""
WIDEST_OFFSET = timedelta(hours=14)
SLACK = timedelta(hours=25)
"""A camera's clock can be a day off, and an hour more for summer time."""
FIX_AGE = timedelta(minutes=5)
OFFSETS = [
    timedelta(hours=hours)
    for hours in (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5, 12.75, 13.75)
]
TOLERANCE_SECONDS = 0.5
"""How far a scanner's time for a log may lie from a camera's, by default. At one log every 2 s, a clock must
then be 1.5 s wrong before a neighbour can be taken."""


def is_believable(time: datetime, received_at: datetime) -> bool:
    """Newer cameras start again on New Year's Day of the year that they were made."""
    if not FIRST_YEAR <= time.year <= received_at.year + 1:
        return False
    was_reset = (time.month, time.day) == (1, 1) and time.year < received_at.year - 1
    return not was_reset and _ahead_of(time, received_at) <= SLACK


def best_time(clock: datetime | None, satellite: datetime | None, now: datetime) -> datetime | None:
    """A fix may be days older than its photo, but never newer. A doubtful time is the last resort."""
    if satellite is None or not is_believable(satellite, now):
        return clock or satellite
    if clock is None or not is_believable(clock, now) or _ahead_of(satellite, clock) > SLACK:
        return satellite
    if clock.tzinfo is None:
        difference = clock - satellite.replace(tzinfo=None)
        offset = min(OFFSETS, key=lambda offset: abs(offset - difference))
        if abs(offset - difference) <= FIX_AGE:
            return clock.replace(tzinfo=timezone(offset))
    return clock


def _ahead_of(first: datetime, second: datetime) -> timedelta:
    """The least that it can be, where one of them has no zone."""
    doubt = WIDEST_OFFSET if None in (first.tzinfo, second.tzinfo) else timedelta()
    return first.replace(tzinfo=first.tzinfo or UTC) - second.replace(tzinfo=second.tzinfo or UTC) - doubt


def time_columns(time: datetime | None) -> dict[str, object]:
    """A photo keeps its clock and its offset apart, since many cameras record no zone."""
    offset = time.utcoffset() if time else None
    return {
        "captured_at": time and time.replace(tzinfo=None),
        "utc_offset_seconds": None if offset is None else int(offset.total_seconds()),
    }

"""The terms under which a log can be found, such as `site:North ridge`."""

from collections.abc import Iterable
from enum import StrEnum


class Term(StrEnum):
    STAGE = "stage"
    DAY = "day"
    SEEN = "seen"
    """A stage and a day, as in `seen:sawmill:2026-03-04`."""
    SITE = "site"
    DELIVERY = "delivery"
    """Any photo names it."""
    LOADED = "loaded"
    """A forest photo names the delivery, which declares the log for it."""
    RECEIVED = "received"
    TAG = "tag"
    """Any photo or record gives it this tag."""
    END = "end"
    """A forest photo or a manager's record gives it this tag."""
    RECORDED = "recorded"
    """A manager's record gives it this tag, and so vouches that the tag's two ends are one log."""
    HOLDER = "holder"
    """An organisation beside the host that has grown or received it."""
    FLAG = "flag"
    STATE = "state"
    GRADE = "grade"
    LACKS = "lacks"
    """A reason why its origin is not proven."""
    LOG = "log"
    """Only exported events stand under this."""

    def of(self, value: object) -> str:
        return f"{self}:{value}"

    def values(self, terms: Iterable[str]) -> list[str]:
        return sorted(term.removeprefix(f"{self}:") for term in terms if term.startswith(f"{self}:"))


IN_REVIEW = Term.STATE.of("review")
FLAGGED = Term.STATE.of("flagged")
INHERITED = Term.STATE.of("inherited")
UNDELIVERED = Term.STATE.of("undelivered")
"""It was received, and no photo says in which delivery."""

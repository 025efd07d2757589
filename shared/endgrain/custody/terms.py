"""The terms under which a log can be found, such as `site:North ridge`."""

from collections.abc import Iterable
from enum import StrEnum


class Term(StrEnum):
    STAGE = "stage"
    DAY = "day"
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
    FLAG = "flag"
    STATE = "state"

    def of(self, value: object) -> str:
        return f"{self}:{value}"

    def values(self, terms: Iterable[str]) -> list[str]:
        return sorted(term.removeprefix(f"{self}:") for term in terms if term.startswith(f"{self}:"))


IN_REVIEW = Term.STATE.of("review")
FLAGGED = Term.STATE.of("flagged")
INHERITED = Term.STATE.of("inherited")

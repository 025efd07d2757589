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
    RELIED = "relied"
    """An organisation that has received it, or a face that matches it. Only the host's cards have this."""
    LATE = "late"
    """A tag that a seller gave it after its receipt, with the time before it."""
    REPEAT = "repeat"
    """A delivery that received it after it was counted in another. Only the host's cards have this."""
    TWIN = "twin"
    """The time, delivery and receiver of a receipt of its tag's other end. It is only for the host."""
    OTHER_END = "other_end"
    APART = "apart"
    """A delivery in which the two ends count apart, because only its seller says that they are one log."""
    OPPOSITE = "opposite"
    """The end that lies opposite it in a photo of its pile's other side."""
    SAME_STEM = "same_stem"
    """The log id of an end on another log of its stem."""
    CUT_FROM = "cut_from"
    """A tag of such an end, or of what that was cut from."""
    CONTESTED = "contested"
    """A delivery that received a face which matches it, and which another claims too."""
    RIVAL = "rival"
    """The log id of such a face."""
    WITHDRAWN = "withdrawn"
    """For a buyer: the stage and face of a photo that its grower has withdrawn."""
    CHECK = "check"
    """What the photos of its stump showed."""
    CHECKED = "checked"
    """A site of which they showed it."""
    FLAG = "flag"
    STATE = "state"
    GRADE = "grade"
    LACKS = "lacks"
    """A reason why its origin is neither proven nor attested."""
    LOG = "log"
    """Only exported events stand under this."""

    def of(self, value: object) -> str:
        return f"{self}:{value}"

    def values(self, terms: Iterable[str]) -> list[str]:
        return sorted(term.removeprefix(f"{self}:") for term in terms if term.startswith(f"{self}:"))


IN_REVIEW = Term.STATE.of("review")
FLAGGED = Term.STATE.of("flagged")
INHERITED = Term.STATE.of("inherited")
BY_PAPERS = Term.STATE.of("by_papers")
"""Only its delivery's papers give it an origin."""
UNDELIVERED = Term.STATE.of("undelivered")
"""It was received, and no photo says in which delivery."""
NOT_INDEXED = tuple(
    term.of("")
    for term in (
        *(Term.LACKS, Term.RELIED, Term.LATE, Term.CONTESTED, Term.RIVAL, Term.WITHDRAWN),
        *(Term.OTHER_END, Term.APART, Term.OPPOSITE, Term.SAME_STEM, Term.CUT_FROM, Term.REPEAT, Term.TWIN),
    )
)
"""They stand on a card, and no search begins with them."""

"""The receiver's own number for a log, which ties its two ends."""

from endgrain.basics.domain import AFTER_FOREST, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded

ENDS = 2


def stored_number(typed: str | None, stage: Stage) -> str | None:
    """In capitals and with single spaces, so that equal numbers are stored alike."""
    number = folded(typed or "").upper()
    if number and stage not in AFTER_FOREST:
        raise EndgrainError(
            f"A {stage} photo cannot have the number {number}: a number is the receiver's, for the stages "
            f"{', '.join(AFTER_FOREST)}. Leave it out, or give it as the log's tag."
        )
    return number or None


def refuse_third_end(number: str | None, photos: int) -> None:
    if number and photos > ENDS:
        raise EndgrainError(
            f"The number {number} is given to more than two photos, and a log has only two ends. "
            "Give each log its own number."
        )

"""A statement's figures and findings in plain English, for the PDF and the commands."""

from collections.abc import Sequence

from endgrain.custody.closing.later_facts import Fate, LaterFact
from endgrain.custody.common.words import DeliveryState, OriginGrade
from endgrain.custody.reports.totals import Amount

MOST_NAMED = 12
GRADES = {
    OriginGrade.PROVEN: (
        "Photos link the log to the buyer's own photo of it, or of its stump, in the approved plot."
    ),
    OriginGrade.ATTESTED: (
        "Photos link the log to the seller's photo of it in the approved plot, which came before "
        "the receipt. Where that photo was taken is the seller's word."
    ),
    OriginGrade.CLAIMED: (
        "Photos link the log to a forest photo, but something is lacking, such as its position or "
        "an approved plot, or a flag is open."
    ),
    OriginGrade.RECORDED: "The origin rests only on records: a person's link, a tag, a parent or the papers.",
    OriginGrade.NONE: "No origin is known.",
}


def volume(cubic_metres: float) -> str:
    return f"{cubic_metres:,.3f}" if cubic_metres else "-"


def amount_words(amount: Amount | None) -> list[str]:
    if amount is None:
        return []
    parts = (
        (amount.logs, f"{amount.logs:,} log{'s' * (amount.logs != 1)}"),
        (amount.volume_m3, f"{volume(amount.volume_m3)} m³ under bark"),
        (amount.over_bark_m3, f"{volume(amount.over_bark_m3)} m³ over bark"),
    )
    return [words for figure, words in parts if figure]


def state_words(state: str) -> str:
    """A stored version may hold a state that a later release no longer has."""
    return DeliveryState(state).label if state in list(DeliveryState) else state


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def subject_words(fact: LaterFact) -> str:
    if fact.about in ("delivery", "lot"):
        return "The delivery" if fact.about == "delivery" else "Wood without tags"
    return f"Site {fact.site}" if fact.site else " ".join(filter(None, (fact.log, fact.declared)))


def change_words(fact: LaterFact) -> str:
    parts = [
        f"{each.field.replace('_m3', ', m³').replace('_', ' ')}: "
        + (
            f"{each.before or 'nothing'} → {each.after or 'nothing'}"
            if fact.fate is Fate.CHANGED
            else str(each.before or each.after)
        )
        for each in fact.changes
    ]
    return "; ".join(parts) if fact.fate is Fate.CHANGED else f"It {fact.fate.label} ({'; '.join(parts)})"

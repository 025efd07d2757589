"""What is wrong with a face's photo and what to do about it, without the measures behind it."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from endgrain.basics.domain import OFF_CENTRE
from endgrain.basics.text import N_, _

RETAKES = {
    "cut_off": N_("retake, because the frame cuts it off: step back"),  # first, as a sliver is small too
    "too_small": N_("retake, because it is too small: move closer"),
    "blurred": N_("retake, because it is blurred: focus, hold still and wipe the lens"),
}
ADVICE = {
    "dark": N_("It is dark: add light or use the flash."),
    "smeared": N_("Movement has smeared it: hold still, or shorten the exposure."),
    "oblique": N_("It is seen from the side: stand in line with the log."),
    "cut_off": N_("The frame cuts it off: step back until its whole edge shows."),
    OFF_CENTRE: N_("The photo is not aimed at it, so it gets no tag or number: retake it in the middle."),
}
"""For the quality gates that leave a face usable."""

Problems = Iterable[Mapping[str, Any]]


def retake_note(problems: Problems) -> str:
    return note_on({problem["gate"] for problem in problems if problem["blocking"]})


def note_on(gates: Collection[str]) -> str:
    return next((_(note) for gate, note in RETAKES.items() if gate in gates), _("retake"))


def advice_on(problems: Problems) -> list[str]:
    return [_(ADVICE[each["gate"]]) for each in problems if not each["blocking"] and each["gate"] in ADVICE]


def plain_reason(reason: str) -> str:
    """A face's `reason` as a person reads it. An unusable face's names its gates, with their measures."""
    gates = [gate for gate in RETAKES if f"{gate.replace('_', ' ')} (" in reason]
    return note_on(gates) if gates else _(reason)

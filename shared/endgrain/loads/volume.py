"""Diameter classes, and volume by Huber's formula."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from endgrain.basics.text import _

CLASS_CM = 5
FORMULA = "Huber"
LONGEST_M, UNKNOWN_LENGTH_M = 30, 20
STEEPEST_TAPER_MM_PER_M, WIDER_THAN_MEASURED = 20, 1.25
"""Twice a sawlog's usual taper, and room for bark and for a face that is measured badly."""


class Piece(NamedTuple):
    diameter_mm: float
    """Of the end that the photo shows."""
    length_m: float | None
    taper_mm_per_m: float | None = None

    @property
    def volume_m3(self) -> float | None:
        """The area at half the length, times the length."""
        if self.length_m is None:
            return None
        middle_m = max(0, self.diameter_mm + (self.taper_mm_per_m or 0) * self.length_m / 2) / 1000
        return math.pi / 4 * middle_m**2 * self.length_m


def most_volume(diameter_mm: float, length_m: float | None) -> float:
    """What a log with such an end can hold at the very most, if that end is its top."""
    length = min(length_m or UNKNOWN_LENGTH_M, LONGEST_M)
    return Piece(WIDER_THAN_MEASURED * diameter_mm, length, STEEPEST_TAPER_MM_PER_M).volume_m3 or 0


def most_beside(measured_m3: float) -> float:
    """The most that another way of measuring could honestly give for the same log."""
    return 1.5 * measured_m3 + 0.05


class DiameterClass(BaseModel):
    from_cm: int
    below_cm: int
    logs: int
    volume_m3: float | None


class Sizes(BaseModel):
    measured: int
    """How many logs have a diameter. The classes and the volume are of these alone."""
    mean_diameter_mm: int
    classes: list[DiameterClass]
    volume_m3: float | None
    """Null unless each has a length."""
    formula: str = FORMULA

    def sentence(self, count: int) -> str:
        facts = self.model_dump() | {"count": count}
        share = _("%(measured)d of %(count)d measured, %(mean_diameter_mm)s mm across on average") % facts
        if self.volume_m3 is None:
            return _("%(share)s; a volume needs the length of the logs.") % {"share": share}
        return _("%(share)s: %(volume_m3).2f m³ by %(formula)s's formula.") % (facts | {"share": share})


def sizes_of(pieces: Sequence[Piece]) -> Sizes | None:
    if not pieces:
        return None
    by_class = defaultdict(list)
    for piece in pieces:
        by_class[int(piece.diameter_mm // (10 * CLASS_CM)) * CLASS_CM].append(piece)
    return Sizes(
        measured=len(pieces),
        mean_diameter_mm=round(sum(piece.diameter_mm for piece in pieces) / len(pieces)),
        classes=[
            DiameterClass(from_cm=start, below_cm=start + CLASS_CM, logs=len(each), volume_m3=_volume(each))
            for start, each in sorted(by_class.items())
        ],
        volume_m3=_volume(pieces),
    )


def _volume(pieces: Iterable[Piece]) -> float | None:
    volumes = [piece.volume_m3 for piece in pieces]
    return None if None in volumes else round(sum(filter(None, volumes)), 3)

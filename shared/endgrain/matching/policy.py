"""How sure a comparison must be."""

from dataclasses import dataclass
from math import log10

from endgrain.domain import Verdict
from endgrain.matching.calibration import SHIPPED, Calibration

SMALLEST_GALLERY = 1000
"""Smaller galleries count as this size, so that early and late arrivals are held to one standard."""
REVIEW_MARGIN = 2
"""A candidate goes to review when it is within this many powers of ten of a match."""


@dataclass(frozen=True)
class Policy:
    wrong_link_chance: float = 1e-4
    """The accepted chance that one search links a face to a wrong log."""
    calibration: Calibration = SHIPPED

    def __post_init__(self) -> None:
        if not 0 < self.wrong_link_chance < 1:
            raise ValueError("wrong_link_chance must be between 0 and 1")

    def threshold(self, gallery_size: int) -> float:
        """The score that makes a match. Every face in the gallery is one more chance to be wrong."""
        return log10(max(gallery_size, SMALLEST_GALLERY) / self.wrong_link_chance)

    def verdict(self, score: float, gallery_size: int) -> Verdict:
        shortfall = self.threshold(gallery_size) - score
        if shortfall <= 0:
            return Verdict.MATCH
        return Verdict.REVIEW if shortfall <= REVIEW_MARGIN else Verdict.NO_MATCH

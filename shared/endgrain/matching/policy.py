"""How sure a comparison must be, and what no score can prove."""

from dataclasses import dataclass
from math import log10

from endgrain.basics.domain import Evidence, Relation, Stage, Verdict
from endgrain.basics.text import N_
from endgrain.matching.calibration import SHIPPED, Calibration

SMALLEST_GALLERY = 1000
"""Smaller galleries count as this size, so that early and late arrivals are held to one standard. Set by
hand."""
MOST_EXPECTED = 3000
"""In a larger gallery, up to so many ends that a mill expects are searched first. They always count as this
many, so that no papers can move a threshold. Set by hand, to hold a harvest site."""
SEARCHES = 2
"""That search and the one of the whole gallery then have equal shares of the chance of a wrong link."""
AS_EXPECTED = SEARCHES * MOST_EXPECTED
"""The size of gallery whose threshold an expected end has."""
REVIEW_MARGIN = 2
"""A candidate goes to review when it is within this many powers of ten of a match. Set by hand: more misses
fewer logs, but asks more of people."""
FACING = N_("the faces are mirror images and neither is a disc, so they may be two logs from one saw cut")
NOT_A_STUMP = N_("a stump is the mirror image of its log's end, and these two faces are not")
COPIED = N_("the photos of two stages are one picture, so one of them is a copy")

Stages = tuple[Stage | None, Stage | None]
"""None where a photo's stage is not known."""


def objection(relation: Relation, is_copy: bool, stages: Stages) -> str | None:
    """Why two faces that agree must still wait for a person."""
    if is_copy and None not in stages and stages[0] is not stages[1]:
        return COPIED
    if Stage.DISC in stages or not is_reversed(relation, stages):
        return None
    return FACING if relation is Relation.MIRRORED else NOT_A_STUMP


def is_reversed(relation: Relation, stages: Stages) -> bool:
    """Whether the two stand for opposite sides of a saw cut. A stump stands for the end that it mirrors."""
    return (relation is Relation.MIRRORED) ^ (stages.count(Stage.STUMP) == 1)


def upheld(verdict: Verdict, relation: Relation, is_copy: bool, stages: Stages) -> tuple[Verdict, str | None]:
    """What is left of a score's verdict, with the objection if there is one."""
    reason = objection(relation, is_copy, stages) if verdict is not Verdict.NO_MATCH else None
    return (Verdict.REVIEW if reason else verdict), reason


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

    def judge(self, evidence: Evidence, gallery_size: int, stages: Stages) -> tuple[Verdict, str | None]:
        return upheld(self.verdict(evidence.score, gallery_size), evidence.relation, evidence.is_copy, stages)

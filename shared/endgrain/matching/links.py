"""What grouping takes and gives."""

from dataclasses import dataclass

from endgrain.basics.domain import Relation, Stage, Verdict

Pair = tuple[int, int]


@dataclass(frozen=True)
class Member:
    id: int
    photo: int
    stage: Stage
    rank: str
    """Breaks ties. It must not depend on when the photo arrived."""
    site: str | None = None
    """The harvest site that the photo claims, if it claims one."""
    spare_of: int | None = None
    """The view that this one adds nothing to, and so follows."""
    claimant: str | None = None
    """The organisation that the photo claims the log for, if it does."""


@dataclass(frozen=True)
class Link:
    first: int
    second: int
    score: float
    verdict: Verdict
    relation: Relation = Relation.SAME_CUT
    is_copy: bool = False

    @property
    def mirrored(self) -> bool:
        return self.relation is Relation.MIRRORED


@dataclass(frozen=True)
class Placement:
    group: int
    """The id of one member, equal for all faces of one log."""
    verdict: Verdict
    score: float | None = None
    partner: int | None = None
    reason: str | None = None

"""The words that every part of endgrain shares."""

from dataclasses import dataclass
from enum import StrEnum

COPY = "copy"
"""The measure that is 1 where two photos are one picture."""
HOST = "host"
"""The organisation that runs the installation, and owns all that no other does."""


class Stage(StrEnum):
    """Where a photo was taken, in the order that a log travels. A stump is checked afterwards."""

    FOREST = "forest"
    YARD = "yard"
    SAWMILL = "sawmill"
    DISC = "disc"
    STUMP = "stump"

    @property
    def is_at_origin(self) -> bool:
        """It is taken in the plot, and so does not show that a log arrived."""
        return self in (Stage.FOREST, Stage.STUMP)

    @property
    def order(self) -> int:
        return list(Stage).index(self)


AFTER_FOREST = tuple(stage for stage in Stage if not stage.is_at_origin)


class Channel(StrEnum):
    """How a photo came in."""

    COMMAND = "command"
    CONSOLE = "console"
    API = "api"
    CAMERA = "camera"
    APP = "app"


class PipelineName(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class PhotoStatus(StrEnum):
    PENDING = "pending"
    DONE = "done"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"
    FAILED = "failed"


class Verdict(StrEnum):
    MATCH = "match"
    REVIEW = "review"
    NO_MATCH = "no_match"
    UNUSABLE = "unusable"


class Basis(StrEnum):
    """Which evidence carried a comparison."""

    SURFACE = "surface"
    RINGS = "rings"
    EMBEDDING = "embedding"


class Relation(StrEnum):
    """How two faces of one log stand to each other."""

    SAME_CUT = "same_cut"
    NEW_CUT = "new_cut"
    MIRRORED = "mirrored"


@dataclass(frozen=True)
class Evidence:
    """What comparing two faces found."""

    score: float
    """Minus log10 of the chance that two different logs agree this well."""
    basis: Basis
    relation: Relation
    measures: dict[str, float]
    """The raw measurements behind the score."""

    @property
    def is_copy(self) -> bool:
        """The two photos are one picture."""
        return bool(self.measures.get(COPY))


SMALLEST_PILE = 6
"""A photo with so many faces shows a pile. Set by hand."""
OFF_CENTRE = "off_centre"
"""The gate that a photo's first face fails if it lies far from the middle. It then gets no tag or number."""


@dataclass(frozen=True)
class QualityProblem:
    """A gate that a face failed, with what to do about it."""

    gate: str
    value: float
    limit: float
    advice: str
    blocking: bool
    """A blocking problem makes the face unusable; any other is only advice for a better photo."""

    def __str__(self) -> str:
        return f"{self.gate.replace('_', ' ')} ({self.value:g}, limit {self.limit:g}): {self.advice}"

"""What a leaf model says."""

from dataclasses import dataclass

NO_LEAF_SCORE = -10.0


@dataclass(frozen=True)
class LeafAnswer:
    species: str | None
    """None when the leaf is unknown."""
    score: float
    """Higher is surer. A species is named from 0 upwards."""
    closest: str | None
    references: list[str]
    """The most similar training photos of the closest species."""
    model: str
    reason: str | None
    """Why the leaf is unknown."""
    has_leaf: bool = True
    """False when no leaf was found to judge."""

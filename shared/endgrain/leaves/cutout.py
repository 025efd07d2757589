"""A leaf that has been cut out of its photo."""

from dataclasses import dataclass

from endgrain.basics.arrays import Array

CUTOUT_SIDE = 512
MIN_LENGTH = 48


class NoLeaf(ValueError):
    """A readable photo shows no leaf to judge. The text is the reason to give the user."""

    def __init__(self, reason: str = "no leaf stands out in the picture") -> None:
        super().__init__(reason)


@dataclass(frozen=True)
class Cutout:
    pixels: Array
    """(H, W, 3) float32 RGB around the leaf."""
    opacity: Array
    """(H, W), from 0 on the background to 1 on the leaf."""
    box: Array
    """Its top, bottom, left and right, in pixels of the decoded photo."""
    is_plain: bool = False
    """It was cut from a plain surface by its colour."""


def require_length(length: float) -> None:
    if length < MIN_LENGTH:
        raise NoLeaf(f"no leaf is large enough: it is {length:.0f} pixels long, and {MIN_LENGTH} are needed")

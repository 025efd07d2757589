"""The choices that make a leaf model."""

from dataclasses import dataclass
from typing import TypeVar

from endgrain.basics.errors import EndgrainError

Choice = TypeVar("Choice")

MIN_PHOTOS, MIN_WITH_OTHERS = 3, 8
"""Of each species: for the default backbone and gate, and for any others."""
COPIES = 20
"""The most photos of one species that are also learnt from as a poorer copy."""
RESNET_BLOCKS = 16
TWO_VIEWS, FOR_LEAVES = "dinov2-two-views", "dinov2-leaves"


@dataclass(frozen=True)
class Recipe:
    backbone: str = TWO_VIEWS
    gate: str = "residual"
    epochs: int = 100
    tuned_blocks: int = RESNET_BLOCKS
    """Only `resnet50-tuned` uses these two. It trains its last `tuned_blocks` residual blocks."""
    seed: int = 0

    @property
    def least_photos(self) -> int:
        return MIN_PHOTOS if (self.backbone, self.gate) == (Recipe.backbone, Recipe.gate) else MIN_WITH_OTHERS


def chosen(choices: dict[str, Choice], name: str, kind: str) -> Choice:
    if name not in choices:
        raise EndgrainError(f"There is no {kind} named {name!r}. Choose from: {', '.join(choices)}.")
    return choices[name]

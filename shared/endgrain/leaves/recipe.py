"""The choices that make a leaf model."""

from dataclasses import dataclass
from typing import TypeVar

from endgrain.basics.errors import EndgrainError

Choice = TypeVar("Choice")

MIN_PHOTOS = 8
COPIES = 20
"""The most photos of one species that are also learnt from as a poorer copy."""
RESNET_BLOCKS = 16
FOR_LEAVES = "dinov2-leaves"


@dataclass(frozen=True)
class Recipe:
    backbone: str = FOR_LEAVES
    gate: str = "residual"
    epochs: int = 100
    tuned_blocks: int = RESNET_BLOCKS
    """Only `resnet50-tuned` uses these two. It trains its last `tuned_blocks` residual blocks."""
    seed: int = 0


def chosen(choices: dict[str, Choice], name: str, kind: str) -> Choice:
    if name not in choices:
        raise EndgrainError(f"There is no {kind} named {name!r}. Choose from: {', '.join(choices)}.")
    return choices[name]

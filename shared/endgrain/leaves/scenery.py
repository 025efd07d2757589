"""What whole pictures of foliage have in common, as learnt from species that no user has taught."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from endgrain.basics.arrays import Array
from endgrain.leaves import weights

SCENE_WIDTH = 768


class Kind(IntEnum):
    """Of a photo. Stored models hold these numbers."""

    PLAIN = 0
    """Its leaf was cut from a plain surface by colour."""
    SCENE = 1
    """The finder has cut it out."""
    UNCUT = 2
    """It shows leaves, and none stands out."""


@dataclass(frozen=True)
class Scenery:
    centre: Array
    whitening: Array
    """It damps what changes with the light, the framing and the camera's turn."""
    presence: Array
    """The weights, and then the bias, of the log odds that a picture shows leaves."""
    strangers: Array
    """(photos, SCENE_WIDTH): one photo of each of many species."""

    def apply(self, token: Array) -> Array:
        whitened = (token - self.centre) @ self.whitening
        return np.asarray(whitened / np.linalg.norm(whitened, axis=-1, keepdims=True))

    def shows_leaves(self, token: Array) -> bool:
        return bool(np.append(token, 1) @ self.presence > 0)


@cache
def shipped_scenery() -> Scenery:
    return Scenery(**{name: array.astype(np.float32) for name, array in load_file(weights.SCENERY).items()})

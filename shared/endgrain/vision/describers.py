"""From keypoints to their descriptors."""

from collections.abc import Sequence

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.vision import weights
from endgrain.vision.inference import Network
from endgrain.vision.keypoints import Keypoints
from endgrain.vision.template import BASES, Features

ROWS = 120
"""Samples are padded to a multiple of this, since each new length is compiled anew. Set by hand, to divide
the most spots and the most arcs."""

_NETWORKS = {basis: Network.shipped(basis.value, weights.DESCRIBERS) for basis in BASES}


def describe(basis: Basis, found: Sequence[Keypoints]) -> list[Features]:
    described = _NETWORKS[basis]([_padded(each.samples) for each in found])
    return [
        Features(each.places, each.levels, descriptors[: len(each.places)])
        for each, descriptors in zip(found, described, strict=True)
    ]


def _padded(samples: Array) -> Array:
    missing = -len(samples) % ROWS if len(samples) else ROWS
    return (
        np.concatenate([samples, np.zeros((missing, *samples.shape[1:]), np.float32)]) if missing else samples
    )

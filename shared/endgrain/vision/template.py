"""What is kept of a face in order to know it again."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from safetensors.numpy import load, save

from endgrain.arrays import Array
from endgrain.domain import Basis

BASES = (Basis.SURFACE, Basis.RINGS)
DESCRIPTOR_STEP = 0.07
PLACE_STEP = 1 / 512
GRAIN_STEP = 0.8
POLAR_STEP = 0.3
RADIUS_WEIGHT = {Basis.SURFACE: 2.5, Basis.RINGS: 3.5}
"""How much a difference in the distance from the centre counts against two keypoints."""
LEVEL_WEIGHT = 0.8


@dataclass(frozen=True)
class Features:
    WIDTH: ClassVar = 38

    places: Array
    """(N,) complex, in radii: from the centre for the surface, and from the pith for rings."""
    levels: Array
    descriptors: Array
    """(N, WIDTH) unit vectors."""

    def vectors(self, basis: Basis) -> Array:
        """(N, WIDTH + 2): each descriptor with what turning the face leaves alone."""
        steady = np.c_[RADIUS_WEIGHT[basis] * (np.abs(self.places) - 0.6), LEVEL_WEIGHT * self.levels]
        return np.concatenate([self.descriptors, steady], axis=1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Template:
    features: dict[Basis, Features]
    grain: Array
    """The surface at half the patch's size; 0 where there is no plain wood."""
    polar: Array
    """(SPOKES, STEPS): the rings."""
    pith: Array
    """x and y in patch pixels."""
    to_photo: Array
    """2 x 3, from the patch to the photo."""

    @cached_property
    def vectors(self) -> dict[Basis, Array]:
        return {basis: features.vectors(basis) for basis, features in self.features.items()}

    def to_bytes(self) -> bytes:
        arrays = {
            "grain": _coarse(self.grain, GRAIN_STEP),
            "polar": _coarse(self.polar, POLAR_STEP),
            "pith": self.pith,
            "to_photo": self.to_photo,
        }
        for basis, features in self.features.items():
            arrays[f"{basis}.places"] = np.rint(features.places.view(np.float32) / PLACE_STEP).astype(
                np.int16
            )
            arrays[f"{basis}.levels"] = features.levels
            arrays[f"{basis}.descriptors"] = _coarse(features.descriptors, DESCRIPTOR_STEP)
        packer = zlib.compressobj(strategy=zlib.Z_RLE)  # noise has no other repeats worth searching for
        return packer.compress(save(arrays)) + packer.flush()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        arrays = load(zlib.decompress(data))
        features = {
            basis: Features(
                (arrays[f"{basis}.places"] * np.float32(PLACE_STEP)).view(np.complex64),
                arrays[f"{basis}.levels"],
                arrays[f"{basis}.descriptors"] * np.float32(DESCRIPTOR_STEP),
            )
            for basis in BASES
        }
        grain, polar = arrays["grain"] * np.float32(GRAIN_STEP), arrays["polar"] * np.float32(POLAR_STEP)
        return cls(features, grain, polar, arrays["pith"], arrays["to_photo"])


def _coarse(values: Array, step: float) -> Array:
    return np.ascontiguousarray(np.rint(values / step), np.int8)

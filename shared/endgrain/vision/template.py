"""What is kept of a face in order to know it again."""

import zlib
from dataclasses import dataclass, replace
from typing import ClassVar

import imagecodecs
import numpy as np
from safetensors.numpy import load, save

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.vision.patch import SIDE

BASES = (Basis.SURFACE, Basis.RINGS)
DESCRIPTOR_STEP = 0.078
PLACE_STEP = 1 / 512
PICTURE_STEPS = {"grain": 1.0, "polar": 0.33, "surroundings": 0.8, "in_view": 1}
"""What one stored unit stands for. Set by hand: coarser steps pack smaller, but blur the evidence. Stored
templates are read with them, so a change needs a new template version."""
RADIUS_WEIGHT = {Basis.SURFACE: 2.5, Basis.RINGS: 3.5}
"""How much a difference in the distance from the centre counts against two keypoints. Set by hand."""
MIDDLE_RADIUS = 0.6
"""That distance is counted from here, about the middle of the keypoints. Set by hand."""
LEVEL_WEIGHT = 0.8
"""Likewise for a difference in level. Set by hand."""
MOST_BYTES = 500_000
"""Unpacked. With every keypoint and three guesses at a whole face, a template has 432,000."""


@dataclass(frozen=True)
class Features:
    WIDTH: ClassVar = 38
    MIRROR: ClassVar = np.repeat(np.array([1, -1], np.float32), WIDTH // 2)
    """What a mirror does to a spot's descriptor."""

    places: Array
    """(N,) complex, in radii: from the centre for the surface, and from the pith for rings."""
    levels: Array
    descriptors: Array
    """(N, WIDTH) unit vectors."""

    def vectors(self, basis: Basis) -> Array:
        """(N, WIDTH + 2): each descriptor with what turning the face leaves alone."""
        steady = np.c_[
            RADIUS_WEIGHT[basis] * (np.abs(self.places) - MIDDLE_RADIUS), LEVEL_WEIGHT * self.levels
        ]
        return np.concatenate([self.descriptors, steady], axis=1, dtype=np.float32)

    def mirrored(self) -> "Features":
        """Of spots."""
        return Features(self.places.conj(), self.levels, self.descriptors * self.MIRROR)

    def packed(self, name: str) -> dict[str, Array]:
        places = np.rint(self.places.view(np.float32) / PLACE_STEP).astype("<i2")
        return {
            f"{name}.places": places.view(np.uint8).reshape(-1, 2).T.copy(),  # the high bytes pack well
            f"{name}.levels": self.levels,
            f"{name}.descriptors": _coarse(self.descriptors, DESCRIPTOR_STEP),
        }

    @classmethod
    def unpacked(cls, arrays: dict[str, Array], name: str) -> "Features":
        places = (arrays[f"{name}.places"].T.ravel().view("<i2") * np.float32(PLACE_STEP)).view(np.complex64)
        descriptors = arrays[f"{name}.descriptors"] * np.float32(DESCRIPTOR_STEP)
        return cls(places, arrays[f"{name}.levels"], descriptors)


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
    surroundings: Array
    """What lies round the face, at a quarter of the patch's size. It tells a copy from a second photo."""
    in_view: Array
    """1 where the photo shows those surroundings."""
    completions: tuple["Completion", ...] = ()
    embedding: Array | None = None
    """The paper pipeline's."""

    def keypoint_sets(self, basis: Basis) -> list[Features]:
        completed = [each.spots for each in self.completions if basis is Basis.SURFACE]
        return [self.features[basis], *completed]

    def mirrored_surface(self) -> "Template":
        """As the photo's mirror image would give it, without the rings."""
        flip = np.array([[1, 0, 0], [0, -1, SIDE], [0, 0, 1]])
        completions = tuple(
            Completion(each.spots.mirrored(), (flip @ np.r_[each.affine, [[0, 0, 1]]] @ flip)[:2])
            for each in self.completions
        )
        return replace(
            self,
            features={Basis.SURFACE: self.features[Basis.SURFACE].mirrored()},
            grain=self.grain[::-1].copy(),
            to_photo=self.to_photo @ flip,
            surroundings=self.surroundings[::-1].copy(),
            in_view=self.in_view[::-1].copy(),
            completions=completions,
        )

    def without_surroundings(self) -> "Template":
        return replace(
            self, surroundings=np.zeros_like(self.surroundings), in_view=np.zeros_like(self.in_view)
        )

    def to_bytes(self) -> bytes:
        arrays = {name: _coarse(getattr(self, name), step) for name, step in PICTURE_STEPS.items()}
        arrays |= {"pith": self.pith, "to_photo": self.to_photo}
        arrays |= {} if self.embedding is None else {"embedding": self.embedding}
        for basis, features in self.features.items():
            arrays |= features.packed(basis)
        arrays["completions"] = np.array([each.affine for each in self.completions]).reshape(-1, 2, 3)
        for number, each in enumerate(self.completions):
            arrays |= each.spots.packed(f"completion{number}")
        packer = zlib.compressobj(memLevel=6, strategy=zlib.Z_RLE)  # noise has no repeats worth a search
        return packer.compress(save(arrays)) + packer.flush()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        arrays = load(bytes(imagecodecs.deflate_decode(data, out=MOST_BYTES)))  # in a third of zlib's time
        pictures = {name: arrays[name] * np.float32(step) for name, step in PICTURE_STEPS.items()}
        completions = tuple(
            Completion(Features.unpacked(arrays, f"completion{number}"), affine)
            for number, affine in enumerate(arrays["completions"])
        )
        features = {basis: Features.unpacked(arrays, basis) for basis in BASES}
        placing = {"pith": arrays["pith"], "to_photo": arrays["to_photo"]}
        return cls(
            features, completions=completions, embedding=arrays.get("embedding"), **placing, **pictures
        )


@dataclass(frozen=True)
class Completion:
    """The spots of a face that may be half hidden, as they would lie in the patch of the whole."""

    spots: Features
    affine: Array
    """2 x 3, from the face's own patch to that one."""


def _coarse(values: Array, step: float) -> Array:
    return np.ascontiguousarray(np.rint(values / step), np.int8)

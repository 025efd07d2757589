"""The smallest square round a face, on black."""

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.vision.outline import Outline, warp
from endgrain.vision.patch import SIDE, Patch

VIEW = 234
"""The side to which a patch is reduced for the network."""
BORDER = 5
"""In pixels of that view, so that a photo's size does not change it."""


def square_patch(pixels: Array, outline: Outline, size: tuple[int, int], side: int = SIDE) -> Patch:
    """`outline` is in pixels of a photo of `size`, of which `pixels` may be a reduced copy."""
    low, high = outline.points.min(axis=0), outline.points.max(axis=0)
    zoom = side * (1 - 2 * BORDER / VIEW) / (high - low).max()
    to_patch = np.c_[zoom * np.eye(2), side / 2 - zoom * (low + high) / 2]
    square = warp(pixels, to_patch * (*np.divide(size, pixels.shape[1::-1]), 1), (side, side))
    placed = outline.mapped(to_patch)
    return Patch(square * placed.mask(square.shape)[..., None], placed, cv2.invertAffineTransform(to_patch))


def view_of(patch: bytes) -> Array:
    return cv2.resize(Patch.from_bytes(patch).pixels, (VIEW, VIEW), interpolation=cv2.INTER_AREA)

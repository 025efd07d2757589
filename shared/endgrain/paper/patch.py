"""The smallest square round a face, on black."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.outline import Outline, warp
from endgrain.vision.patch import Patch

VIEW = 234
"""The side to which a patch is reduced for the network."""
CROP = 224
BORDER = 5
"""In pixels of that view, so that a photo's size does not change it."""


def square_patch(pixels: Array, outline: Outline, size: tuple[int, int], side: int) -> Patch:
    """`outline` is in pixels of a photo of `size`, of which `pixels` may be a reduced copy."""
    to_patch = _to_square(outline, side)
    square = warp(pixels, to_patch * (*np.divide(size, pixels.shape[1::-1]), 1), (side, side))
    placed = outline.mapped(to_patch)
    return Patch(_on_black(square, placed), placed, cv2.invertAffineTransform(to_patch))


def view_of(patch: bytes) -> Array:
    """The paper's square, from a stored patch, with the face tilted again as the photo shows it."""
    stored = Patch.from_bytes(patch)
    linear = stored.to_photo[:, :2] / np.sqrt(abs(np.linalg.det(stored.to_photo[:, :2])))
    to_view = _to_square(stored.outline.mapped(np.c_[linear, (0, 0)]), VIEW)
    to_view[:, :2] = to_view[:, :2] @ linear
    return _on_black(warp(stored.pixels, to_view, (VIEW, VIEW)), stored.outline.mapped(to_view))


def _to_square(outline: Outline, side: int) -> Array:
    low, high = outline.points.min(axis=0), outline.points.max(axis=0)
    zoom = side * (1 - 2 * BORDER / VIEW) / (high - low).max()
    return np.asarray(np.c_[zoom * np.eye(2), side / 2 - zoom * (low + high) / 2])


def _on_black(pixels: Array, outline: Outline) -> Array:
    return np.asarray(pixels * outline.mask(pixels.shape)[..., None])

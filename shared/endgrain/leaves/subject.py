"""Cutting the subject leaf out of a photo."""

from contextlib import suppress

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves.cutout import Cutout, NoLeaf
from endgrain.leaves.finder import cut_from_scene, look
from endgrain.leaves.plain import cut_from_surface

DECODED_SIDE = 1600
NO_LEAF = "there is no leaf in the picture"
SURELY_PRESENT = 1.0
"""From close up, pasted leaves reach this logit, and a log end or the grass beside it seldom does."""
AGREEMENT = 0.8
"""The overlap at which the finder only confirms the cut by colour, whose edge is the finer."""


def cut_out(photo: bytes, keep_shadows: bool = False) -> Cutout:
    return cut_out_of(decode(photo, DECODED_SIDE).pixels, keep_shadows)


def cut_out_of(pixels: Array, keep_shadows: bool = False) -> Cutout:
    """A green leaf on a plain surface needs no network. The finder has the last word on anything else."""
    plain = None
    with suppress(NoLeaf):
        plain = cut_from_surface(pixels, keep_shadows)
    if plain and plain.is_surely_leaf:
        return plain.cutout
    presence, logits = look(pixels)
    if presence < 0:
        raise NoLeaf(NO_LEAF)
    presence, found = cut_from_scene(pixels, logits)
    if plain and _overlap(plain.cutout, found) > AGREEMENT:
        return plain.cutout
    if presence < SURELY_PRESENT:
        raise NoLeaf(NO_LEAF)
    return found


def _overlap(first: Cutout, second: Cutout) -> float:
    one, other = (_drawn(each, 256 / max(*first.box, *second.box)) for each in (first, second))
    return float(np.minimum(one, other).sum() / (np.maximum(one, other).sum() + 1e-6))


def _drawn(cutout: Cutout, scale: float) -> Array:
    """Softly, so that two cuts of a needle may agree."""
    top, bottom, left, right = scale * cutout.box
    height, width = cutout.opacity.shape
    placing = np.array([[(right - left) / width, 0, left], [0, (bottom - top) / height, top]])
    return cv2.blur(cv2.warpAffine(cutout.opacity, placing, (256, 256)), (5, 5))

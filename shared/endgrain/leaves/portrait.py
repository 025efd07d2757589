"""A leaf's portrait: upright, of one size and one mean colour, on white."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.cutout import Cutout, NoLeaf
from endgrain.leaves.masks import grown, reduced, shrunk, spread_from
from endgrain.leaves.pose import LeafPose

SIDE = 224
POSING_SIDE = 256
GREEN = np.array([88, 118, 58], np.float32)
BITE = 0.01
"""The largest hole that is painted over, as a share of the leaf."""


@dataclass(frozen=True)
class Portrait:
    pixels: Array
    """(SIDE, SIDE, 3) uint8 RGB. The midrib is vertical."""
    opacity: Array
    """(SIDE, SIDE) float32."""


def portray(cutout: Cutout) -> Portrait:
    """The mean colour says more about the light and the season than the species, so it is set anew."""
    small = reduced(cutout.opacity, POSING_SIDE) > 0.5
    if not small.any():
        raise NoLeaf
    placing = LeafPose(small).stalk_down(SIDE)
    placing[:, :2] *= np.divide(small.shape, cutout.opacity.shape)[::-1]
    pixels, opacity = placed(cutout.pixels, placing), placed(cutout.opacity, placing)
    mask = opacity > 0.5
    inside = shrunk(opacity > 0.9, 1)
    inside = inside if 4 * np.count_nonzero(inside) > np.count_nonzero(mask) else mask
    # The rim, which the background tints, takes its neighbours' colours.
    pixels = cv2.copyTo(pixels, inside.view(np.uint8), spread_from(pixels, inside, 2))
    mean = np.array(cv2.mean(pixels, inside.view(np.uint8))[:3])
    gain = GREEN[1] / (mean[1] + 8)
    leaf = cv2.transform(pixels, np.c_[gain * np.eye(3), GREEN - gain * mean])
    return on_white(leaf, np.maximum(opacity, bites(mask, rim=1)))


def placed(layer: Array, placing: Array) -> Array:
    doubled = cv2.warpAffine(layer, 2 * placing, (2 * SIDE,) * 2, flags=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def on_white(leaf: Array, opacity: Array) -> Portrait:
    pixels = 255 + cv2.merge([opacity] * 3) * (leaf - 255)
    return Portrait(pixels.clip(0, 255).round().astype(np.uint8), opacity)


def bites(mask: Array, rim: int) -> Array:
    """Small holes, which are an insect's doing."""
    _, gaps, facts, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    small = facts[:, cv2.CC_STAT_AREA] < BITE * np.count_nonzero(mask)
    small[0] = False  # the leaf itself
    return grown(small.take(np.asarray(gaps, np.int32)), rim)

"""The portrait that the published networks are given: only the leaf's outline and relief, either way up."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.cutout import Cutout, NoLeaf
from endgrain.leaves.masks import shrunk, spread_from
from endgrain.leaves.portrait import GREEN, SIDE, Portrait, bites, on_white, placed
from endgrain.leaves.pose import LeafPose

RELIEF = 0.2


def portray_in_relief(cutout: Cutout) -> Portrait:
    """Stored models hold features of this portrait, so it must not change."""
    mask = cutout.opacity > 0.5
    if not mask.any():
        raise NoLeaf
    placing = LeafPose(mask).either_way_up(SIDE)
    relief = placed(_relief(cutout.pixels, mask), placing)
    opacity = placed(np.maximum(cutout.opacity, bites(mask, rim=2)), placing)
    return on_white(GREEN * (1 + RELIEF * relief[..., None]), opacity)


def both_ways_up(picture: Array) -> Array:
    """Tip and base are often too alike to tell apart, so a backbone sees both and takes the mean."""
    return np.stack([picture, picture[::-1, ::-1]])


def _relief(pixels: Array, mask: Array) -> Array:
    """Veins and folds at unit variance. The rim, which the background tints, takes its neighbours' values."""
    size = np.sqrt(mask.sum())
    rim = max(2, round(size / 80))
    inside = shrunk(mask, rim)
    inside = inside if inside.any() else mask
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) + 8
    grey = np.where(inside, grey, spread_from(grey, inside, rim + 1))
    relief = grey / spread_from(grey, inside, round(size / 6)) - 1
    coarse = cv2.GaussianBlur(relief, (0, 0), size / 200)
    return np.asarray(np.clip(relief / (coarse[inside].std() + 0.02), -3.5, 3.5), np.float32)

"""Telling a leaf from the shadow that it casts."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.masks import grown, shrunk

DARK = 12
"""Added before a logarithm, so that noise in the dark counts for little."""
HUE_FIRST = 0.8
"""How much of a difference in brightness is ignored."""
SURELY_LEAF = 0.8
"""How far a colour must be along the way from the surface's to the leaf's."""
SURFACE, LEAF = 1, 2


def without_shadows(pixels: Array, mask: Array) -> Array:
    """The leaf ends at the sharpest edge between its own colour and the surface, as a shadow's is soft."""
    logs = cv2.log(pixels + DARK)
    sparse, outside = logs[::3, ::3], ~grown(mask, 2)[::3, ::3]
    if not outside.any() or not mask[::3, ::3].any():
        return mask
    surface = np.median(sparse[outside], axis=0)
    step = np.median(sparse[mask[::3, ::3]], axis=0) - surface
    towards = step - HUE_FIRST * step.mean()
    share = cv2.transform(logs, np.r_[towards, -towards @ surface][None] / (towards @ step + 1e-6))
    stalk = ~grown(shrunk(mask, 3), 4)
    seeds = np.where(mask, LEAF * ((cv2.blur(share, (3, 3)) > SURELY_LEAF) | stalk), SURFACE).astype(np.int32)
    cv2.watershed(cv2.convertScaleAbs(logs, alpha=80, beta=-80 * np.log(DARK)), seeds)
    return np.asarray(mask & (seeds != SURFACE))

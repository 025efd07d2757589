"""Tells a cut end from the other round things that a segmenter may outline, such as a pie or a pan.

The segmenter has seen little but wood, so another network is asked.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision import weights
from endgrain.vision.inference import Network
from endgrain.vision.outline import Outline, averaged
from endgrain.vision.views import WOOD_REACHES, WOOD_VIEW

WIDTHS, LEAST_LOGITS = (120, 250, 500), (3.5, 0, -2.5)
"""By a face's width in pixels. Somebody meant to photograph a large one, and no log may be lost. These
limits, and those below, were set with the results of `benchmarks/not_wood.py` in view."""
MAJOR = 0.4
"""A face that spans this share of its photo needs no more than even odds."""
CONFIDENT = 0.92
AGAINST_DOUBT = 25
"""A face needs this much more, times what the segmenter's confidence lacks of `CONFIDENT`."""
MOST_AVERAGED = 3
"""Pixels each way that are averaged into one of a view. Set by hand, as aliasing against time."""

_NETWORK = Network.shipped("wood_check", weights.WOOD_CHECK)


def views_of(pixels: Array, outline: Outline) -> Array:
    size, width = np.array(pixels.shape[1::-1]), np.ptp(outline.points, axis=0).max()
    views = []
    for reach in WOOD_REACHES:
        low = np.clip(outline.centre - reach * width / 2, 0, size - 1).astype(int)
        high = np.maximum(outline.centre + reach * width / 2, low + 1).astype(int)
        crop = pixels[low[1] : high[1], low[0] : high[0]]
        # Averaging by a whole factor is several times quicker than by any other.
        factor = int(np.clip(max(crop.shape) // WOOD_VIEW, 1, MOST_AVERAGED))
        views.append(averaged(cv2.resize(crop, (WOOD_VIEW * factor,) * 2), factor))
    return np.stack(views)


def least_logit(pixels: Array, outline: Outline) -> float:
    """For a face that is not in a pile."""
    least = float(np.interp(outline.diameter, WIDTHS, LEAST_LOGITS))
    is_major = outline.diameter > MAJOR * math.sqrt(math.prod(pixels.shape[:2]))
    return (min(least, 0) if is_major else least) + AGAINST_DOUBT * max(0, CONFIDENT - outline.confidence)


def wood_logits(pixels: Array, outlines: Sequence[Outline]) -> list[float]:
    return [logit.item() for logit in _NETWORK([views_of(pixels, each)[None] for each in outlines])]

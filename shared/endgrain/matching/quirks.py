"""How each stretch of ring differs from the same ring a little farther round.

The series of ring widths is the same all round a stem, and much the same in a whole stand, so none of it is
left here.
"""

from functools import lru_cache

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.vision.rings import SPOKES, STEPS, blurred
from endgrain.vision.template import Template

NEAR, FAR = (3, 5), (6, 8)
"""Spokes to a neighbouring stretch, and the steps by which it may lie farther in or out."""
STRETCH = (61, 3)
"""Steps and spokes over which a neighbour is lined up."""
INNERMOST = STEPS // 8
"""Next to the pith, all spokes cross the same few pixels."""
MIRROR = np.array([-1, -1, -1, 1], np.float32)
"""What a mirror does to each kind of quirk."""


@lru_cache(32)
def quirks_of(template: Template) -> Array:
    """(SPOKES, STEPS, 4), each of about unit variance."""
    polar = template.polar
    before, after, far_before, far_after = (
        _neighbour(polar, sense * spokes, slide) for spokes, slide in (NEAR, FAR) for sense in (1, -1)
    )
    expected = before + after
    share = blurred(polar * expected, 2, 8) / (blurred(expected * expected, 2, 8) + 1e-3)
    quirks = np.dstack([before - after, far_before - far_after, _waviness(polar), polar - share * expected])
    on_wood = (blurred(np.abs(polar), 0.3, 1.5) > 0.02).astype(np.float32)[..., None]
    on_wood[:, :INNERMOST] = 0
    quirks *= on_wood
    return np.asarray(np.clip(quirks / np.sqrt(blurred(quirks * quirks, 3, 12) + 0.01), -2, 2))


def _neighbour(polar: Array, spokes: int, slide: int) -> Array:
    """The rings so many spokes round, slid to where they fit these best."""
    beside = np.pad(np.roll(polar, spokes, axis=0), ((0, 0), (slide, slide)))
    choices = np.stack([beside[:, start : start + STEPS] for start in range(2 * slide + 1)])
    fits = cv2.blur((choices * polar).reshape(-1, STEPS), STRETCH).reshape(-1, SPOKES, STEPS)
    shares = np.exp(10 * fits - np.square(np.linspace(-1, 1, len(choices), dtype=np.float32))[:, None, None])
    return np.asarray((shares * choices).sum(axis=0) / shares.sum(axis=0))


def _waviness(polar: Array) -> Array:
    """The slope of each ring, less that of the rings round it. No stain or tone changes it."""
    outward = cv2.Sobel(polar, -1, 1, 0, ksize=1, scale=0.5)
    around = (np.roll(polar, -1, axis=0) - np.roll(polar, 1, axis=0)) / 2
    both, ringed, noise = (blurred(each, 0.5, 2) for each in (outward * around, outward**2, around**2))
    slope = both / (ringed + 1e-4)
    trust = ringed / (ringed + 0.01 + np.maximum(noise - both * slope, 0))
    for reach in ((10, 0.1), (0.1, 7)):
        slope = slope - 0.95 * blurred(slope * trust, *reach) / (blurred(trust, *reach) + 1e-3)
    return np.asarray(4 * slope * trust)

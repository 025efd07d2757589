"""How each stretch of ring differs from the same ring a little farther round.

The series of ring widths is the same all round a stem, and much the same in a whole stand, so none of it is
left here.
"""

from functools import lru_cache

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.rings import SPOKES, STEPS, blurred
from endgrain.vision.template import Template

NEAR, FAR = (3, 5), (6, 8)
"""Spokes to a neighbouring stretch, and the steps by which it may lie farther in or out. Set by hand."""
STRETCH = (61, 3)
"""Steps and spokes over which a neighbour is lined up. Set by hand: fewer would fit the quirks away."""
FIT_STEEPNESS = 10
"""How strongly a neighbour's slide is favoured for its fit. Set by hand."""
INNERMOST = STEPS // 8
"""Next to the pith, all spokes cross the same few pixels. Set by hand."""
SHARE_BLUR = (2, 8)
"""Spokes and steps over which the neighbours are scaled to a ring's own contrast. Set by hand."""
WOOD_BLUR, FAINTEST_WOOD = (0.3, 1.5), 0.02
"""Where the rings, so blurred, are fainter than this, there is no wood. Set by hand."""
POWER_BLUR, LEAST_POWER, STRONGEST = (3, 12), 0.01, 2
"""Quirks are brought to unit variance over so many spokes and steps, and then clipped, so that a knot counts
for little more than plain wood. The least power keeps noise faint. Set by hand."""
SLOPE_BLUR, FAINTEST_SLOPE = (0.5, 2), 0.01
"""Spokes and steps over which a slope is measured, and the rings' power at which it is half trusted. Set by
hand."""
TREND_BLURS, TREND_SHARE = ((10, 0.1), (0.1, 7)), 0.95
"""This much of the slope's trend is taken off, along each ring and then across the rings. Set by hand."""
WAVINESS_GAIN = 4
"""Lifts the slopes above `LEAST_POWER`. Set by hand."""
KEPT_FACES = 32
"""Faces whose quirks are kept, at 0.3 MB each. Set by hand, to outlast one ranking."""
MIRROR = np.array([-1, -1, -1, 1], np.float32)
"""What a mirror does to each kind of quirk."""


@lru_cache(KEPT_FACES)
def quirks_of(template: Template) -> Array:
    """(SPOKES, STEPS, 4), each of about unit variance."""
    polar = template.polar
    before, after, far_before, far_after = (
        _neighbour(polar, sense * spokes, slide) for spokes, slide in (NEAR, FAR) for sense in (1, -1)
    )
    expected = before + after
    share = blurred(polar * expected, *SHARE_BLUR) / (blurred(expected * expected, *SHARE_BLUR) + 1e-3)
    quirks = np.dstack([before - after, far_before - far_after, _waviness(polar), polar - share * expected])
    on_wood = (blurred(np.abs(polar), *WOOD_BLUR) > FAINTEST_WOOD).astype(np.float32)[..., None]
    on_wood[:, :INNERMOST] = 0
    quirks *= on_wood
    spread = np.sqrt(blurred(quirks * quirks, *POWER_BLUR) + LEAST_POWER)
    return np.asarray(np.clip(quirks / spread, -STRONGEST, STRONGEST))


def _neighbour(polar: Array, spokes: int, slide: int) -> Array:
    """The rings so many spokes round, slid to where they fit these best."""
    beside = np.pad(np.roll(polar, spokes, axis=0), ((0, 0), (slide, slide)))
    choices = np.stack([beside[:, start : start + STEPS] for start in range(2 * slide + 1)])
    fits = cv2.blur((choices * polar).reshape(-1, STEPS), STRETCH).reshape(-1, SPOKES, STEPS)
    costs = np.square(np.linspace(-1, 1, len(choices), dtype=np.float32))[:, None, None]
    shares = np.exp(FIT_STEEPNESS * fits - costs)
    return np.asarray((shares * choices).sum(axis=0) / shares.sum(axis=0))


def _waviness(polar: Array) -> Array:
    """The slope of each ring, less that of the rings round it. No stain or tone changes it."""
    outward = cv2.Sobel(polar, -1, 1, 0, ksize=1, scale=0.5)
    around = (np.roll(polar, -1, axis=0) - np.roll(polar, 1, axis=0)) / 2
    both, ringed, noise = (blurred(each, *SLOPE_BLUR) for each in (outward * around, outward**2, around**2))
    slope = both / (ringed + 1e-4)
    trust = ringed / (ringed + FAINTEST_SLOPE + np.maximum(noise - both * slope, 0))
    for reach in TREND_BLURS:
        slope = slope - TREND_SHARE * blurred(slope * trust, *reach) / (blurred(trust, *reach) + 1e-3)
    return np.asarray(WAVINESS_GAIN * slope * trust)

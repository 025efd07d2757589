"""The face unwrapped round its pith, so that each ring is a line."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.texture import Texture, resized

SPOKES = 96
STEPS = 192
"""Round the pith, and outwards from it. Set by hand: more steps show narrower rings, but cost time."""
REACH = 1.06
"""How far the last step lies, where 1 is the face's ellipse. Set by hand, to take in a face's lobes."""
RAYS_PER_SPOKE = 6
"""Set by hand: more leave less wood unsampled near the rim, but cost time."""
RAY_KERNEL, RAY_BLUR = (3, 3), 0.8
"""In patch pixels, so that the rays do not alias. Set by hand."""
RING_BLUR = (0.6, 0.5)
"""Spokes and steps, against noise. Set by hand."""
POWER_BLUR, LEAST_POWER, STRONGEST = (2.5, 8), 0.01, 2.5
"""Rings are brought to unit variance over so many spokes and steps, and then clipped, so that bold ones count
for little more than faint ones. The least power keeps noise faint. Set by hand."""
PAINT = 0.33
"""How far paint is from the wood beside it, in log brightness. Set by hand, after a miss on painted ends."""
PAINT_BLUR, PAINT_WINDOW, PAINT_MARGIN = 1.2, 45, (7, 7)
"""At a quarter of the patch's size: the blur that hides rings, the width of the wood that paint is held
against, and what is left out round it. Set by hand."""
TONE_GAIN = 64
"""Grey levels to a unit of log brightness, since OpenCV's wide median takes only bytes."""


def unwrap(texture: Texture, pith: Array) -> Array:
    """(SPOKES, STEPS) of about unit variance, and 0 off the wood. Averaging rays drops the saw's marks."""
    rays = SPOKES * RAYS_PER_SPOKE
    points = to_patch(pith, (np.arange(rays)[:, None] + 0.5) / RAYS_PER_SPOKE - 0.5, np.arange(STEPS)) - (
        0.5 + 0.5j
    )
    smooth = cv2.GaussianBlur(texture.levels[0], RAY_KERNEL, RAY_BLUR) * resized(
        texture.plain * _unpainted(texture.tone), SIDE
    )
    polar = cv2.remap(smooth, points.real, points.imag, cv2.INTER_LINEAR)
    polar = cv2.resize(polar, (STEPS, SPOKES), interpolation=cv2.INTER_AREA)
    wood = (polar != 0).astype(np.float32)
    polar = blurred(polar, *RING_BLUR)
    power = blurred(polar * polar, *POWER_BLUR) / (blurred(wood, *POWER_BLUR) + 1e-6)
    return np.asarray(np.clip(wood * polar / np.sqrt(power + LEAST_POWER), -STRONGEST, STRONGEST))


def _unpainted(tone: Array) -> Array:
    """0 on and round what is broader than a ring, and far lighter or darker than the wood beside it."""
    broad = cv2.GaussianBlur(resized(tone, len(tone) // 2), (0, 0), PAINT_BLUR)
    levels = np.clip(128 + TONE_GAIN * broad, 0, 255).astype(np.uint8)
    is_paint = cv2.absdiff(levels, cv2.medianBlur(levels, PAINT_WINDOW)) > TONE_GAIN * PAINT
    return resized(1 - cv2.dilate(is_paint.astype(np.float32), np.ones(PAINT_MARGIN)), len(tone))


def to_patch(pith: Array, spokes: Array, steps: Array) -> Array:
    """Complex patch pixels. Each spoke ends at the ellipse, which takes out most perspective."""
    heading = np.exp(2j * np.pi * spokes / SPOKES)
    offset = (complex(*pith) - SIDE / 2 * (1 + 1j)) / RADIUS / heading
    length = RADIUS * (np.sqrt(np.maximum(1 - offset.imag**2, 0.01)) - offset.real)
    stride = (heading * length * REACH / STEPS).astype(np.complex64)
    return np.asarray(np.complex64(complex(*pith)) + stride * (steps + 0.5).astype(np.float32))


def blurred(polar: Array, spokes: float, steps: float) -> Array:
    """A Gaussian blur that wraps round."""
    pad = int(4 * spokes) + 1
    wrapped = np.concatenate([polar[-pad:], polar, polar[:pad]])
    return cv2.GaussianBlur(wrapped, (0, 0), sigmaX=steps, sigmaY=spokes)[pad:-pad]

"""The face unwrapped round its pith, so that each ring is a line."""

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.texture import Texture, resized

SPOKES = 96
STEPS = 192
REACH = 1.06
"""How far the last step lies, where 1 is the face's ellipse."""
RAYS_PER_SPOKE = 6
PAINT = 0.33
"""In log brightness."""


def unwrap(texture: Texture, pith: Array) -> Array:
    """(SPOKES, STEPS) of about unit variance, and 0 off the wood. Averaging rays drops the saw's marks."""
    rays = SPOKES * RAYS_PER_SPOKE
    points = to_patch(pith, (np.arange(rays)[:, None] + 0.5) / RAYS_PER_SPOKE - 0.5, np.arange(STEPS)) - (
        0.5 + 0.5j
    )
    smooth = cv2.GaussianBlur(texture.levels[0], (3, 3), 0.8) * resized(
        texture.plain * _unpainted(texture.tone), SIDE
    )
    polar = cv2.remap(smooth, points.real, points.imag, cv2.INTER_LINEAR)
    polar = cv2.resize(polar, (STEPS, SPOKES), interpolation=cv2.INTER_AREA)
    wood = (polar != 0).astype(np.float32)
    polar = blurred(polar, 0.6, 0.5)
    power = blurred(polar * polar, 2.5, 8) / (blurred(wood, 2.5, 8) + 1e-6)
    return np.asarray(np.clip(wood * polar / np.sqrt(power + 0.01), -2.5, 2.5))


def _unpainted(tone: Array) -> Array:
    """0 on and round what is broader than a ring, and far lighter or darker than the wood beside it."""
    levels = np.clip(128 + 64 * cv2.GaussianBlur(resized(tone, len(tone) // 2), (0, 0), 1.2), 0, 255).astype(
        np.uint8
    )
    is_paint = cv2.absdiff(levels, cv2.medianBlur(levels, 45)) > 64 * PAINT
    return resized(1 - cv2.dilate(is_paint.astype(np.float32), np.ones((7, 7))), len(tone))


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

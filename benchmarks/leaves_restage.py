"""Scanned leaves made to look like phone photos. The product's own cut-out plays no part."""

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.simulate.noise import blend, shade, smooth, streaks, tinted

FRAME = (900, 1200)
LENGTHS = (260, 820)


def restaged(scan: bytes, rng: Generator, harsh: bool = False) -> bytes:
    """Any rotation, size and place, on card of any colour.

    `harsh` adds a wooden table, a cast shadow, uneven and tinted light, a slant, blur and noise.
    """
    pixels = decode(scan).pixels
    blue = pixels[..., 2].astype(np.float32)
    opacity = np.clip((0.75 * np.percentile(blue, 95) - blue) / 50, 0, 1).astype(np.float32)
    length = rng.uniform(*LENGTHS)
    middle = np.array(pixels.shape[1::-1]) / 2
    placing = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), length / max(pixels.shape))
    placing[1] *= rng.uniform(0.92, 1) if harsh else 1
    room = np.array(FRAME[::-1]) - length
    placing[:, 2] = length / 2 + room * rng.uniform(0.25, 0.75, 2) - placing[:, :2] @ middle
    leaf, opacity = (cv2.warpAffine(layer, placing, FRAME[::-1]) for layer in (pixels, opacity))
    photo = np.full((*FRAME, 3), rng.uniform(20, 250, 3), np.float32)
    if harsh:
        photo = _shadowed(_table(rng) if rng.uniform() < 0.4 else photo, opacity, rng)
    photo = blend(photo, leaf, opacity)
    if harsh:
        light = rng.uniform(0.75, 1.3) * np.exp(rng.normal(0, 0.06, 3))
        photo = shade(photo * light.astype(np.float32), 0.08 * smooth(rng, FRAME, 1))
        photo = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.4, 1.1))
        photo += 2.5 * rng.standard_normal(FRAME, np.float32)[..., None]
    rounded = photo.clip(0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", rounded[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _table(rng: Generator) -> Array:
    grain = 0.08 * streaks(rng, FRAME, rng.uniform(0, np.pi), across=120, along=4)
    return tinted(np.array([190, 140, 95]) * rng.uniform(0.6, 1.2), grain)


def _shadowed(surface: Array, opacity: Array, rng: Generator) -> Array:
    shadow = np.roll(cv2.blur(opacity, (15, 15)), tuple(rng.integers(-10, 11, 2)), (0, 1))
    return shade(surface, -rng.uniform(0.1, 0.5) * shadow)

"""What weeks at the roadside do to a face."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.cut import Cut
from endgrain.simulate.noise import blend, fractal, shade, smooth, tinted


def weather(rng: Generator, cut: Cut, severity: float = 1.0) -> Cut:
    """Greys, stains, cracks and muddies the face. At `severity` 1, mud hides up to a third of it."""
    shape = cut.mask.shape
    grey = cv2.cvtColor(cv2.cvtColor(cut.pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    faded = min(1.0, rng.uniform(0, 0.7) * severity)
    pixels = cv2.addWeighted(cut.pixels, 1 - faded, grey, faded, 0)
    stains = 0.12 * fractal(rng, shape, 5) + 0.06 * smooth(rng, shape, 200) - rng.uniform(0, 0.25)
    mould = np.clip(smooth(rng, shape, 110) + smooth(rng, shape, 4) - 1.6, 0, 1)
    pixels = shade(pixels, severity * (stains - rng.uniform(0, 0.6) * mould) - 1.3 * _cracks(rng, shape))
    splash = fractal(rng, shape, 4)
    covered = min(0.6, rng.uniform(0, 0.34) * severity)
    level = np.quantile(splash[::4, ::4][cut.mask[::4, ::4] > 0.5], 1 - covered)
    return replace(cut, pixels=blend(pixels, soil(rng, shape), np.clip(10 * (splash - float(level)), 0, 1)))


def season(rng: Generator, cut: Cut) -> Cut:
    """What sets real sections of one stem apart: their tone, stain along the rays and a wide crack."""
    height, width = cut.mask.shape
    pith = 0.5 + 0.5j if cut.pith is None else cut.pith
    rows, columns = np.indices((height, width), np.float32)
    radius, heading = cv2.cartToPolar(columns / width - pith.real, rows / height - pith.imag)
    rays = smooth(rng, (720, 64), 5, 170) + 0.9 * smooth(rng, (720, 64), 3, 9) - rng.uniform(0.3, 1.5)
    stain = cv2.remap(np.clip(rays, 0, 1.5), radius * 100, heading * np.float32(719 / (2 * np.pi)), 1)
    warmth = rng.uniform(0, 1) * np.array([0.25, 0.55, 0.9])
    pixels = shade(cut.pixels * np.exp(-warmth, dtype=np.float32), -rng.uniform(0.1, 0.45) * stain)
    off_line = np.abs(heading - rng.uniform(0.1, 6.1) + 0.01 * smooth(rng, radius.shape, 20))
    crack = np.clip((rng.uniform(0, 0.09) * radius - off_line) * radius * width, 0, 1)
    return replace(cut, pixels=blend(pixels, np.full(3, rng.uniform(30, 170)), crack))


def soil(rng: Generator, shape: tuple[int, ...]) -> Array:
    warmth = rng.uniform(0.3, 1.2)
    colour = rng.uniform(45, 115) * np.array([1, 1 - 0.22 * warmth, 1 - 0.42 * warmth])
    return tinted(colour, rng.uniform(0.08, 0.22) * smooth(rng, shape, rng.uniform(60, 180)))


def _cracks(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Drying checks run outwards from near the middle."""
    side = min(shape)
    drawn = np.zeros(shape, np.uint8)
    for _ in range(rng.integers(1, 11)):
        direction = np.exp(1j * (rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.22, 24)))
        start = complex(shape[1], shape[0]) / 2 + direction[0] * side * rng.uniform(0, 0.15)
        path = start + np.cumsum(direction) * side * rng.uniform(0.004, 0.016)
        points = np.c_[path.real, path.imag].astype(np.int32)
        cv2.polylines(
            drawn, [points], False, 255, max(1, round(side * rng.uniform(0.001, 0.004))), cv2.LINE_AA
        )
    return np.asarray(drawn / np.float32(255))

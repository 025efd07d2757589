"""Random fields of about unit variance."""

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array


def smooth(rng: Generator, shape: tuple[int, ...], cells: float, cells_down: float | None = None) -> Array:
    """A field that varies `cells` times across its width."""
    coarse = rng.standard_normal((int(cells_down or cells) + 1, int(cells) + 1), dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def fractal(rng: Generator, shape: tuple[int, ...], cells: float, octaves: int = 3) -> Array:
    layers = [0.5**octave * smooth(rng, shape, cells * 3**octave) for octave in range(octaves)]
    return np.asarray(sum(layers))


def streaks(rng: Generator, shape: tuple[int, ...], heading: float, across: float, along: float) -> Array:
    """Parallel streaks, `across` of them over the picture, which break up `along` times."""
    coarse = rng.standard_normal((int(across * 1.5) + 2, int(along * 1.5) + 2), dtype=np.float32)
    cos, sin = np.cos(heading), np.sin(heading)
    linear = np.array([[cos * along, sin * along], [-sin * across, cos * across]]) / max(shape[:2])
    shift = np.array(coarse.shape[::-1]) / 2 - linear @ np.array(shape[1::-1]) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(coarse, np.c_[linear, shift], (shape[1], shape[0]), flags=flags)


def around(rng: Generator, rows: int, angles: int, harmonics: range, falloff: float = 1.0) -> Array:
    """(rows, angles) of independent closed curves, with power in the given harmonics."""
    orders = np.array(harmonics)
    weights = orders ** -float(falloff)
    weights /= np.linalg.norm(weights)
    waves = np.exp(1j * np.outer(orders, np.linspace(0, 2 * np.pi, angles, endpoint=False)))
    draws = rng.normal(size=(rows, len(orders))) + 1j * rng.normal(size=(rows, len(orders)))
    return np.asarray(((draws * weights) @ waves).real, dtype=np.float32)


def blend(picture: Array, colour: Array, alpha: Array) -> Array:
    """Lays `colour` (one RGB value or a picture) over `picture` with (H, W) opacity."""
    layer = np.ascontiguousarray(np.broadcast_to(colour, picture.shape), dtype=np.float32)
    opacity = alpha.astype(np.float32, copy=False)
    return cv2.blendLinear(picture, layer, 1 - opacity, opacity)


def shade(picture: Array, exponent: Array) -> Array:
    """Multiplies each pixel by e to the (H, W) `exponent`."""
    gain = np.exp(exponent, dtype=np.float32)
    return cv2.multiply(picture, cv2.merge([gain, gain, gain]))


def tinted(colour: Array, exponent: Array) -> Array:
    """One RGB colour, shaded by the (H, W) `exponent`."""
    gain = np.exp(exponent, dtype=np.float32)
    return cv2.merge([gain * float(channel) for channel in colour])

"""The surface of one cut, without the lines that other cuts and other trees have too.

Rings, rays, cracks and saw lines each run one way within a small tile, so the directions that hold more than
their share of a tile's power are turned down. What is left is close to white noise, which agrees only with
itself.
"""

import cv2
import numpy as np
from scipy import fft

from endgrain.arrays import Array
from endgrain.vision.texture import local_mean

TILE = 32
HALF = TILE // 2
DIRECTIONS = 24
LINE = 2
"""Times the median direction's power, above which a direction counts as a line."""
TILT = 0.5
"""Wood's detail weakens as it gets finer. This power of the frequency evens that out."""

_WINDOW = np.outer(*2 * [np.sin(np.pi * (np.arange(TILE) + 0.5) / TILE)]).astype(np.float32)
_WAVES = (fft.rfftfreq(TILE) + 1j * fft.fftfreq(TILE)[:, None]).ravel()
_BAND = (np.abs(_WAVES) ** TILT * np.exp(-np.square(np.abs(_WAVES) / 0.38))).astype(np.float32)
_ACROSS = (_WAVES[:, None] * np.exp(-1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)).imag
_NEAR = np.exp(-np.square(_ACROSS / (0.8 / TILE + 0.06 * np.abs(_WAVES[:, None])))).astype(np.float32)
_POOL = _NEAR * (np.abs(_WAVES[:, None]) > 2 / TILE)
_POOL /= _POOL.sum(axis=0)
_SPREAD = (_NEAR / _NEAR.sum(axis=1, keepdims=True)).T


def grain_of(detail: Array, plain: Array) -> Array:
    """Of about unit variance where `plain` is 1, and 0 elsewhere. Both are square, in whole tiles."""
    masked = detail * plain
    tiles = np.lib.stride_tricks.sliding_window_view(masked, (TILE, TILE))[::HALF, ::HALF]
    halves = (
        (masked != 0).reshape(-1, HALF, len(masked)).any(axis=1).reshape(len(tiles) + 1, -1, HALF).any(axis=2)
    )
    on_wood = halves[:-1, :-1] | halves[:-1, 1:] | halves[1:, :-1] | halves[1:, 1:]
    spectra = fft.rfft2(tiles[on_wood] * _WINDOW).reshape(-1, len(_WAVES)) * _BAND
    power = np.square(np.abs(spectra)) @ _POOL + 1e-3
    usual = np.median(power, axis=1, keepdims=True)
    gain = 1 / (np.square(np.maximum(power / (LINE * usual), 1)) @ _SPREAD * np.sqrt(usual))
    evened = np.zeros(tiles.shape, np.float32)
    evened[on_wood] = fft.irfft2((spectra * gain).reshape(-1, TILE, HALF + 1)) * _WINDOW
    count = len(tiles)
    whole = np.zeros((count + 1, HALF, count + 1, HALF), np.float32)
    for down, across in np.ndindex(2, 2):
        quarter = evened[..., down * HALF : (down + 1) * HALF, across * HALF : (across + 1) * HALF]
        whole[down : down + count, :, across : across + count] += quarter.swapaxes(1, 2)
    # A line that the mask cuts off leaves a mark at its end, which would show the outline's shape.
    inside = cv2.erode(plain, np.ones((3, 3), np.uint8)) * (cv2.blur(plain, (9, 9)) > 0.7)
    grain = whole.reshape(detail.shape) * inside
    spread = np.sqrt(local_mean(grain * grain, inside, len(grain) // 4, 1.5) + 1e-12)
    return np.asarray(np.clip(grain / spread, -2.2, 2.2))

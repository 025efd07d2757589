"""The surface of one cut, without the lines that other cuts and other trees have too.

Rings, rays, cracks and saw lines each run one way within a small tile, so the directions that hold more than
their share of a tile's power are turned down. What is left is close to white noise, which agrees only with
itself.
"""

import cv2
import numpy as np
from scipy import fft

from endgrain.basics.arrays import Array
from endgrain.vision.texture import local_mean

TILE = 32
"""Pixels. Set by hand: a wider tile tells directions apart better, but rings curve within it."""
HALF = TILE // 2
DIRECTIONS = 24
"""In half a turn. Set by hand, to about what a tile resolves."""
DIRECTION_WIDTH, DIRECTION_FAN = 0.8, 0.06
"""A direction's width in waves a tile, and the radians by which it fans out. Set by hand."""
FEWEST_WAVES = 2
"""In a tile. Longer waves have no clear direction. Set by hand."""
LINE = 2
"""Times the median direction's power, above which a direction counts as a line. Set by hand."""
TILT = 0.5
"""Wood's detail weakens as it gets finer. This power of the frequency evens that out. Set by hand."""
FINEST = 0.38
"""Waves a pixel, beyond which detail fades out, being mostly the camera's noise. Set by hand."""
EDGE_WINDOW, LEAST_PLAIN = (9, 9), 0.7
"""A pixel counts if this share of the window round it is plain wood. Set by hand."""
POWER_SHRINK, POWER_BLUR, STRONGEST = 4, 1.5, 2.2
"""The grain is brought to unit variance under this blur, at a size reduced so many times, and then clipped,
so that no speck outweighs the rest. Set by hand."""

_WINDOW = np.outer(*2 * [np.sin(np.pi * (np.arange(TILE) + 0.5) / TILE)]).astype(np.float32)
_WAVES = (fft.rfftfreq(TILE) + 1j * fft.fftfreq(TILE)[:, None]).ravel()
_BAND = (np.abs(_WAVES) ** TILT * np.exp(-np.square(np.abs(_WAVES) / FINEST))).astype(np.float32)
_ACROSS = (_WAVES[:, None] * np.exp(-1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)).imag
_NEAR = np.exp(
    -np.square(_ACROSS / (DIRECTION_WIDTH / TILE + DIRECTION_FAN * np.abs(_WAVES[:, None])))
).astype(np.float32)
_POOL = _NEAR * (np.abs(_WAVES[:, None]) > FEWEST_WAVES / TILE)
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
    inside = cv2.erode(plain, np.ones((3, 3), np.uint8)) * (cv2.blur(plain, EDGE_WINDOW) > LEAST_PLAIN)
    grain = whole.reshape(detail.shape) * inside
    spread = np.sqrt(local_mean(grain * grain, inside, len(grain) // POWER_SHRINK, POWER_BLUR) + 1e-12)
    return np.asarray(np.clip(grain / spread, -STRONGEST, STRONGEST))

"""Picks the places to describe, and samples the wood round each.

A patch is centred and of one size, so a keypoint needs no scale or direction of its own:
its sample faces outwards from the centre.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.rings import REACH, SPOKES, STEPS, blurred
from endgrain.vision.texture import Texture

SPOTS_BY_LEVEL = (290, 380, 290)
"""The most at each level, finest first. Set by hand: more bear more mud, but cost memory and time."""
FINEST_FROM = 190
"""Pixels across a face, below which the first level holds only noise. Set by hand."""
SPOT_SAMPLE = 18
"""Points along a sample's side. Set by hand; the describers are trained for it, and for the spacings."""
SAMPLE_BLUR = 0.45
"""Times the spacing, so that a sample does not alias. Set by hand."""
FINDING_BLUR_BELOW = 0.1
"""Spots are found under a blur of the spacing less this. Set by hand."""
SPOT_WINDOW, FAINTEST_SPOT = (5, 5), 1e-3
"""A spot is the strongest in so many pixels, and at least this strong. Set by hand, to spread them out."""
SPOT_SPACINGS = (2.2, 1.7, 1.5)
"""Pixels of each level between a sample's points."""
ARC_SAMPLE = (7, 56)
"""Spokes and steps. Set by hand; the describers are trained for it."""
ARCS = 600
"""The most on one face. Set by hand, like `SPOTS_BY_LEVEL`."""
ARC_BLUR, ARC_WINDOW = (1.0, 1.3), (1, 7)
"""In spokes and steps. Under this blur, an arc is the darkest in its window. Set by hand."""
FIRST_ARC_STEP, RIM_STEPS = STEPS // 7, STEPS // 8
"""No arc lies nearer to the pith or to the spokes' ends, where its sample would run out. Set by hand."""


@dataclass(frozen=True)
class Keypoints:
    places: Array
    """(N,) complex, in radii: from the centre for spots, and from the pith for arcs."""
    levels: Array
    """(N,) uint8"""
    samples: Array
    """(N, H, W) float32"""


def spots(texture: Texture) -> Keypoints:
    """Specks, pits and junctions: the surface of one cut."""
    first = int(texture.across < FINEST_FROM)
    found = {level: _spots(texture.levels[level], level) for level in range(first, len(SPOTS_BY_LEVEL))}
    levels = np.concatenate([np.full(len(places), level, np.uint8) for level, (places, _) in found.items()])
    places, samples = (np.concatenate(column) for column in zip(*found.values(), strict=True))
    return Keypoints(places, levels, samples)


def arcs(polar: Array) -> Keypoints:
    """Short stretches of dark rings, each with the rings on both sides."""
    smooth = blurred(polar, *ARC_BLUR)[::2]
    darkest = (smooth == cv2.erode(smooth, np.ones(ARC_WINDOW, np.uint8))) & (smooth < 0)
    darkest[:, :FIRST_ARC_STEP] = darkest[:, -RIM_STEPS:] = False
    rows, steps = np.nonzero(darkest)
    best = _lowest(smooth[rows, steps], ARCS)
    spokes, steps = 2 * rows[best], steps[best]
    height, width = ARC_SAMPLE
    padded = np.pad(np.pad(polar, ((height // 2,) * 2, (0, 0)), "wrap"), ((0, 0), (width // 2,) * 2))
    samples = np.lib.stride_tricks.sliding_window_view(padded, ARC_SAMPLE)[spokes, steps]
    places = (steps + 0.5) * REACH / STEPS * np.exp(2j * np.pi * spokes / SPOKES)
    return Keypoints(places.astype(np.complex64), np.zeros(len(places), np.uint8), samples)


def _spots(level: Array, number: int) -> tuple[Array, Array]:
    sharp = cv2.GaussianBlur(level, (0, 0), SAMPLE_BLUR * SPOT_SPACINGS[number])
    soft = cv2.GaussianBlur(level, (0, 0), SPOT_SPACINGS[number] - FINDING_BLUR_BELOW)
    xx, yy, xy = (cv2.Sobel(soft, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    strength = xx * yy - xy * xy  # the Hessian's determinant: rings, cracks and saw lines give none
    is_peak = strength == cv2.dilate(strength, np.ones(SPOT_WINDOW, np.uint8))
    peaks = np.flatnonzero(is_peak & (strength > FAINTEST_SPOT))
    peaks = peaks[level.ravel()[peaks] != 0]
    peaks = peaks[_lowest(-strength.ravel()[peaks], SPOTS_BY_LEVEL[number])]
    if not len(peaks):
        return np.zeros(0, np.complex64), np.zeros((0, SPOT_SAMPLE, SPOT_SAMPLE), np.float32)
    side = len(level)
    centres = (
        peaks % side + _vertex(strength, peaks, 1) + 1j * (peaks // side + _vertex(strength, peaks, side))
    )
    places = (((centres + 0.5 + 0.5j) * SIDE / side - SIDE / 2 * (1 + 1j)) / RADIUS).astype(np.complex64)
    steps = (np.arange(SPOT_SAMPLE) - (SPOT_SAMPLE - 1) / 2) * SPOT_SPACINGS[number]
    square = (steps + 1j * steps[:, None]).ravel().astype(np.complex64)
    points = centres.astype(np.complex64)[:, None] + np.exp(1j * np.angle(places))[:, None] * square
    samples = cv2.remap(sharp, points.view(np.float32).reshape(len(points), -1, 2), None, cv2.INTER_LINEAR)
    return places, samples.reshape(-1, SPOT_SAMPLE, SPOT_SAMPLE)


def _lowest(values: Array, count: int) -> Array:
    """The start of a stable `argsort`, without sorting the rest."""
    near = np.flatnonzero(values <= (np.partition(values, count)[count] if len(values) > count else np.inf))
    return near[np.argsort(values[near], kind="stable")[:count]]


def _vertex(strength: Array, peaks: Array, stride: int) -> Array:
    """How far the top of a parabola through each peak and its two neighbours lies from the peak."""
    before, at, after = (strength.take(peaks + step * stride, mode="clip") for step in (-1, 0, 1))
    return np.asarray((after - before) / (2 * (2 * at - before - after) + 1e-9))

"""Do two faces show one cut? Spots line them up, and then the grain between them must agree.

The pair supplies its own measure of chance: the same cells, slid against each other.
"""

from dataclasses import dataclass, replace
from math import log10

import cv2
import numpy as np
from scipy import fft, ndimage

from endgrain.basics.arrays import Array
from endgrain.matching.alignment import TO_PATCH, Alignment, alignments, moved
from endgrain.matching.spread import beyond_any_strip
from endgrain.matching.still import is_still
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.template import Template

CELL = 32
"""Pixels of the grain. A wider cell is surer, but a face then has fewer. Set by hand."""
LEAST_SHARED = 0.15
"""The share of a cell that must be wood on both faces. Set low by hand, so that muddy faces keep cells."""
SLIDE = 0.8
"""Pixels that a cell may move by itself, since no sawn face is quite flat. Set by hand."""
STRONGEST_CELL = 4.0
"""In standard deviations, so that no knot or mark can carry a match. Set by hand."""
STRIP = 0.4
"""This share of a face covers a label, a stamp or a painted number. Set by hand;
`benchmarks/hard_negatives.py` tests it."""
TENFOLD_TRIES = 0.7
"""What chance gains from ten times as many ways to line up, such as the guesses at a half-hidden face. Set by
hand, a little above the shipped calibration's `decade` for the surface."""
BEYOND_DOUBT = 12
"""An agreement that scores 17, six more than a match among ten million. No further way is then tried."""
UNMOVED_LOG = 3.0
"""The median cell of one log that has not moved. Dirt on a lens stays far below it. Set by hand."""

_SOFTENING = ndimage.gaussian_filter1d(np.eye(CELL, dtype=np.float32), SLIDE, mode="wrap")


@dataclass(frozen=True)
class SurfaceFit:
    agreement: float
    homography: Array
    """From the first face to the second, in radii from their centres."""
    inliers: int
    correlation: float
    unmoved: bool
    places: Array
    cells: Array
    """Each cell's agreement, in standard deviations above chance."""


def fit_surface(first: Template, second: Template, least_lead: float = 0) -> SurfaceFit | None:
    cost, fits = TENFOLD_TRIES * log10((1 + len(first.completions)) * (1 + len(second.completions))), []
    for alignment in alignments(first, second, least_lead):
        fits.append(_agree(first, second, alignment))
        if fits[-1].agreement - cost >= BEYOND_DOUBT:
            break
    best = max(fits, key=lambda fit: fit.agreement, default=None)
    return best and replace(best, agreement=best.agreement - cost)


def _agree(first: Template, second: Template, alignment: Alignment) -> SurfaceFit:
    grains = first.grain, moved(second.grain, alignment.homography)
    shared = _cells((grains[0] != 0) & (grains[1] != 0)).mean(axis=(1, 2)) > LEAST_SHARED
    steps = (np.arange(SIDE // 2 // CELL) + 0.5) * 2 * CELL - SIDE / 2
    places = ((steps + 1j * steps[:, None]) / RADIUS).ravel()[shared]
    ours, theirs = (_cells(grain)[shared] for grain in grains)
    cells = np.clip(_peaks(ours, theirs), -STRONGEST_CELL, STRONGEST_CELL)
    unmoved = _is_still(first, second, alignment.homography)
    if unmoved and len(cells) and np.median(cells) < UNMOVED_LOG:
        cells = cells - UNMOVED_LOG
    correlation = float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))
    return SurfaceFit(beyond_any_strip(places, cells, STRIP), *alignment, correlation, unmoved, places, cells)


def _cells(grain: Array) -> Array:
    count = len(grain) // CELL
    return grain.reshape(count, CELL, count, CELL).swapaxes(1, 2).reshape(-1, CELL, CELL)


def _peaks(ours: Array, theirs: Array) -> Array:
    """Each cell's correlation near no shift, in standard deviations of the same measure at all shifts."""
    axes = (1, 2)
    shifts = fft.irfft2(fft.rfft2(ours) * fft.rfft2(theirs).conj())
    # Where both cells end at one edge, more pixels meet at no shift than at the others.
    crowding = np.square(ours * theirs).mean(axes) / (
        np.square(ours).mean(axes) * np.square(theirs).mean(axes)
    )
    spread = shifts.std(axes) * np.sqrt(np.maximum(crowding, 1))
    shifts = (shifts - shifts.mean(axes, keepdims=True)) / (spread[:, None, None] + 1e-9)
    softened = np.log(_SOFTENING @ np.exp(shifts) @ _SOFTENING)
    return np.asarray((softened[:, 0, 0] - softened.mean(axes)) / (softened.std(axes) + 1e-9))


def _is_still(first: Template, second: Template, homography: Array) -> bool:
    circle = (0.5 * np.exp(2j * np.pi * np.arange(8) / 8)).view(float).reshape(1, -1, 2)
    ours, theirs = (
        cv2.perspectiveTransform(circle, to)[0] @ (1, 1j) for to in (TO_PATCH, TO_PATCH @ homography)
    )
    return is_still(first, second, ours, theirs)

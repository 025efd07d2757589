"""Do two faces show one cut? Keypoints line them up, and then the wood between them must agree."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from endgrain.arrays import Array
from endgrain.domain import Basis
from endgrain.matching.spread import beyond_any_strip
from endgrain.matching.still import is_still
from endgrain.matching.votes import best_turns, likenesses, weight
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.template import Template

FEWEST_INLIERS = 7
CELL = 32
SLIDE = 2
"""Pixels that a cell may move by itself, since no sawn face is quite flat."""
CHANCE_PEAK = 1.75
"""The mean of a cell's best agreement over those moves, between different logs."""
STRONGEST_CELL = 6.0
RING_WEDGE = 0.3
"""The tangent of how far a ring may stray from its circle."""
UNMOVED_LOG = 3.5
"""The median cell of one log that has not moved. Dirt on a lens stays far below it."""
STIFFNESS = np.diag([1e-9] * 6 + [1e-3] * 2)
TO_PATCH = np.array([[RADIUS, 0, SIDE / 2], [0, RADIUS, SIDE / 2], [0, 0, 1]])
TO_GRAIN = np.array([[0.5, 0, -0.5], [0, 0.5, -0.5], [0, 0, 1]]) @ TO_PATCH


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
    ours, theirs = (template.features[Basis.SURFACE].places for template in (first, second))
    if min(len(ours), len(theirs)) < FEWEST_INLIERS:
        return None
    likeness = likenesses(first.vectors[Basis.SURFACE], second.vectors[Basis.SURFACE])
    nearest = likeness.argmax(axis=1)
    weights = weight(likeness[np.arange(len(ours)), nearest])
    fits = []
    # Two turns, because one label on both faces may outvote the wood.
    (most, _), *_ = turns = best_turns(ours, theirs[nearest], weights, 2)
    if most < least_lead:
        return None
    for lead, turn in turns:
        plausible = (np.abs(theirs[nearest] - turn * ours) < 0.3) & (weights > 0)
        aligned = _align(ours[plausible], theirs[nearest][plausible]) if lead > 0.2 * most else None
        if aligned is not None:
            fits.append(_agree(first, second, *aligned))
    return max(fits, key=lambda fit: fit.agreement, default=None)


def _align(ours: Array, theirs: Array) -> tuple[Array, int] | None:
    if len(ours) < FEWEST_INLIERS:
        return None
    source, target = (points.view(np.float32).reshape(-1, 2) for points in (ours, theirs))
    affine, inliers = cv2.estimateAffine2D(source, target, ransacReprojThreshold=0.035, maxIters=400)
    if affine is None or inliers.sum() < FEWEST_INLIERS:
        return None
    homography, kept = np.r_[affine, [[0, 0, 1]]], inliers[:, 0] > 0
    for tolerance in (0.05, 0.04, 0.025, 0.015):
        homography = _least_squares(source[kept], target[kept])
        kept = (
            np.linalg.norm(cv2.perspectiveTransform(source[None], homography)[0] - target, axis=1) < tolerance
        )
        if kept.sum() < FEWEST_INLIERS:
            return None
    stretches = np.linalg.svd(homography[:2, :2], compute_uv=False)
    possible = np.linalg.det(homography) > 0 and stretches[0] < 1.6 and stretches[1] > 1 / 1.6
    return (_least_squares(source[kept], target[kept]), int(kept.sum())) if possible else None


def _least_squares(source: Array, target: Array) -> Array:
    """A homography, held towards no perspective where the points say little about it."""
    rows = np.zeros((2, len(source), 8))
    rows[0, :, 0:2] = rows[1, :, 3:5] = source
    rows[0, :, 2] = rows[1, :, 5] = 1
    rows[:, :, 6:] = -source * target.T[..., None]
    design = rows.reshape(-1, 8)
    return np.append(np.linalg.solve(design.T @ design + STIFFNESS, design.T @ target.T.ravel()), 1).reshape(
        3, 3
    )


def _agree(first: Template, second: Template, homography: Array, inliers: int) -> SurfaceFit:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    in_pixels = TO_GRAIN @ homography @ np.linalg.inv(TO_GRAIN)
    moved = cv2.warpPerspective(second.grain, in_pixels, first.grain.shape, flags=flags)
    ours, theirs = _cells(first.grain), _cells(moved)
    shared = ((ours != 0) & (theirs != 0)).mean(axis=(1, 2)) > 0.25
    steps = (np.arange(SIDE // 2 // CELL) + 0.5) * 2 * CELL - SIDE / 2
    places = ((steps + 1j * steps[:, None]) / RADIUS).ravel()[shared]
    outward = np.angle(places * RADIUS - complex(*(first.pith - SIDE / 2)))
    cells = np.minimum(_peaks(ours[shared], theirs[shared], outward), STRONGEST_CELL) - CHANCE_PEAK
    unmoved = _is_still(first, second, homography)
    if unmoved and len(cells) and np.median(cells) < UNMOVED_LOG:
        cells = cells - UNMOVED_LOG
    correlation = float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))
    return SurfaceFit(
        beyond_any_strip(places, cells), homography, inliers, correlation, unmoved, places, cells
    )


def _cells(grain: Array) -> Array:
    count = len(grain) // CELL
    return grain.reshape(count, CELL, count, CELL).swapaxes(1, 2).reshape(-1, CELL, CELL)


def _peaks(ours: Array, theirs: Array, outward: Array) -> Array:
    """Each cell's best phase correlation near no shift, in units of its spread over all shifts.

    Phase alone counts, so saw lines, which fill few frequencies, count for little. The frequencies that
    run `outward` from the pith are left out: they are the rings, which other cuts and other trees share.
    """
    cross = fft.rfft2(ours) * fft.rfft2(theirs).conj()
    down, across = fft.fftfreq(CELL)[:, None].astype(np.float32), fft.rfftfreq(CELL).astype(np.float32)
    cos, sin = (wave(outward, dtype=np.float32)[:, None, None] for wave in (np.cos, np.sin))
    sideways = np.abs(down * cos - across * sin) - RING_WEDGE * np.abs(across * cos + down * sin)
    band = np.exp(-(down**2 + across**2) / (2 * 0.25**2)) * (sideways > 1 / CELL)
    surface = fft.irfft2(cross * (band / (np.abs(cross) + 1e-6)), (CELL, CELL))
    near = np.arange(-SLIDE, SLIDE + 1)
    return np.asarray(surface[:, near[:, None], near].max(axis=(1, 2)) / (surface.std(axis=(1, 2)) + 1e-9))


def _is_still(first: Template, second: Template, homography: Array) -> bool:
    circle = (0.5 * np.exp(2j * np.pi * np.arange(8) / 8)).view(float).reshape(1, -1, 2)
    ours, theirs = (
        cv2.perspectiveTransform(circle, to)[0] @ (1, 1j) for to in (TO_PATCH, TO_PATCH @ homography)
    )
    return is_still(first, second, ours, theirs)

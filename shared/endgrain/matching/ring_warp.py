"""The gentle warp between two unwrapped cuts of one stem.

It has room for perspective, a drifting or misplaced pith and a changed outline, and no more:
a freer warp would fit any two trees.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.matching.votes import where
from endgrain.vision.rings import REACH, SPOKES, STEPS, blurred

CELL = (3, 12)
"""Spokes and steps that are pooled while refining. Set by hand: larger cells are quicker and coarser."""
WIDEST_SLIDE = 22
"""Steps by which an arc's partner may lie farther in or out. Set by hand: more admits more false pairs."""
WIDEST_TURN = 0.3
"""Radians, beyond the turn of the whole face. Set by hand, like `WIDEST_SLIDE`."""
LEAST_LIKENESS, GOOD_LIKENESS = 0.35, 0.75
"""Of a pair of arcs that joins the fit, and of one whose weight is 1. Set by hand."""
TRUST = 10
"""How steeply a pair of arcs gains weight with its likeness. Set by hand."""
TOLERANCES = (8, 5, 3.5, 2.5, 2, 1.5)
"""In steps, for each round of the robust fit. Set by hand, from loose to tight."""
TURN_VARIANCE = 4
"""Of a pair of arcs about the fitted turn, in spokes squared. Set by hand."""
REFINEMENTS = 6
"""Rounds of refining. Set by hand: each costs time, and fits different trees a little better too."""
REFINING_KERNEL, REFINING_BLUR = (5, 1), 0.8
"""In steps. The blur lets rings that nearly meet pull on each other. Set by hand."""
RING_PULL = 4
"""The weight of the rings against the coefficients' usual sizes, while refining. Set by hand."""
EASE = 4
"""Steps that a stretch of rings may slide beyond the warp. Set by hand: more would suit any two trees."""
EASE_CELL, EASE_BLUR = (2, 8), (2, 3.5)
"""Spokes and steps that share a slide, and the blur over those cells that keeps it smooth. Set by hand."""
EASE_STEEPNESS, EASE_COST = 15, 0.09
"""How strongly a slide is favoured for its fit, and held back for its squared length. Set by hand."""
PITH_TURN_RADIUS, LEAST_TURN_RADIUS = 0.3, 0.15
"""In radii. A misplaced pith turns the inner rings most: that term is 1 at the first radius, and stops
growing inside the second. Set by hand."""


def _waves(angles: Array) -> Array:
    return np.stack(
        [np.ones_like(angles), *(wave(k * angles) for k in (1, 2, 3) for wave in (np.cos, np.sin))], -1
    )


def _slide_terms(radii: Array) -> Array:
    return np.polynomial.legendre.legvander(2 * radii / REACH - 1, 3)


def _turn_terms(radii: Array) -> Array:
    return np.stack([np.ones_like(radii), PITH_TURN_RADIUS / np.maximum(radii, LEAST_TURN_RADIUS)], -1)


def _design(waves: Array, terms: Array) -> Array:
    return np.asarray(
        (waves[..., :, None] * terms[..., None, :]).reshape(-1, waves.shape[-1] * terms.shape[-1])
    )


ANGLES, RADII = 2 * np.pi * np.arange(SPOKES) / SPOKES, (np.arange(STEPS) + 0.5) * REACH / STEPS
WAVES = _waves(ANGLES)
SLIDE_TERMS, TURN_TERMS = _slide_terms(RADII).astype(np.float32), _turn_terms(RADII).astype(np.float32)
CELL_WAVES = _waves(ANGLES.reshape(-1, CELL[0]).mean(axis=1))[:, None]
CELL_RADII = RADII.reshape(-1, CELL[1]).mean(axis=1)[None]
SLIDE_DESIGN, TURN_DESIGN = (
    _design(CELL_WAVES, _slide_terms(CELL_RADII)),
    _design(CELL_WAVES, _turn_terms(CELL_RADII)),
)
SLIDE_SIZES = np.outer([1, 1.5, 1.5, 0.5, 0.5, 0.2, 0.2], [4, 4, 2, 0.6]).ravel()
TURN_SIZES = np.array([[50, 0.01], *[[0.5, 1.4]] * 2, *[[0.5, 0.01]] * 2, *[[0.01, 0.01]] * 2]).ravel()
"""The usual size of each coefficient, in steps and in spokes. Set by hand: larger ones free the warp."""


@dataclass(frozen=True)
class RingWarp:
    slide: Array
    """Coefficients of the move along the spokes, in steps."""
    turn: Array
    """Coefficients of the move round the pith, in spokes."""

    def sources(self) -> tuple[Array, Array]:
        """For each spoke and step of the first face, the second face's."""
        spokes = (WAVES @ self.turn.reshape(7, -1) + np.outer(range(SPOKES), (1, 0))).astype(np.float32)
        slides = (WAVES @ self.slide.reshape(7, -1)).astype(np.float32)
        return spokes @ TURN_TERMS.T, slides @ SLIDE_TERMS.T + np.arange(STEPS, dtype=np.float32)

    def apply(self, polar: Array) -> Array:
        """The second face's rings, where the first face has them."""
        spokes, steps = self.sources()
        return cv2.remap(np.concatenate([polar] * 3), steps, spokes + SPOKES, cv2.INTER_LINEAR)

    def refined(self, ours: Array, theirs: Array) -> "RingWarp":
        """Gauss-Newton steps on the unwrapped faces."""
        warp = self
        fixed, moving = (cv2.GaussianBlur(polar, REFINING_KERNEL, REFINING_BLUR) for polar in (ours, theirs))
        for _ in range(REFINEMENTS):
            moved = warp.apply(moving)
            both, error = fixed + moved, (fixed - moved) * ((fixed != 0) & (moved != 0))
            outward = cv2.Sobel(both, -1, 1, 0, ksize=1, scale=0.25)
            around = (np.roll(both, -1, axis=0) - np.roll(both, 1, axis=0)) / 4
            slide = _step(warp.slide, SLIDE_DESIGN, SLIDE_SIZES, outward, error)
            warp = RingWarp(slide, _step(warp.turn, TURN_DESIGN, TURN_SIZES, around, error))
        return warp


def warp_from_arcs(ours: Array, theirs: Array, likeness: Array, turn: complex) -> RingWarp:
    """A robust fit to the arcs that look alike and lie near each other under `turn`."""
    rows, columns = where(likeness > LEAST_LIKENESS)
    twists = np.angle(theirs[columns] * (ours[rows] * turn).conj())
    slides = (np.abs(theirs[columns]) - np.abs(ours[rows])) * STEPS / REACH
    near = (np.abs(twists) < WIDEST_TURN) & (np.abs(slides) < WIDEST_SLIDE)
    places, slides, twists = ours[rows[near]], slides[near], twists[near] * SPOKES / (2 * np.pi)
    trust = np.exp(TRUST * (likeness[rows[near], columns[near]] - GOOD_LIKENESS))
    waves = _waves(np.angle(places))
    design = _design(waves, _slide_terms(np.abs(places)))
    weights = trust
    for tolerance in TOLERANCES:
        slide = _ridge(design, weights / tolerance**2, slides, SLIDE_SIZES)
        weights = trust / np.square(1 + np.square((design @ slide - slides) / tolerance))
    turns = _ridge(_design(waves, _turn_terms(np.abs(places))), weights / TURN_VARIANCE, twists, TURN_SIZES)
    turns[0] += np.angle(turn) * SPOKES / (2 * np.pi)
    return RingWarp(slide, turns)


def eased(ours: Array, moved: Array, layers: Array) -> Array:
    """Slides `layers`, which lie as the `moved` rings do, the last few steps onto our rings.

    Between real sections the rings swell and shrink more locally than the warp can follow.
    """
    slides = np.arange(-EASE, EASE + 1, dtype=np.float32)[:, None, None]
    padded = np.pad(moved, ((0, 0), (EASE, EASE)))
    products = (ours * padded[:, start : start + STEPS] for start in range(len(slides)))
    size = (STEPS // EASE_CELL[1], SPOKES // EASE_CELL[0])
    coarse = np.dstack([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in products])
    shares = np.exp(EASE_STEEPNESS * np.moveaxis(blurred(coarse, *EASE_BLUR), 2, 0) - EASE_COST * slides**2)
    slide = cv2.resize((shares * slides).sum(axis=0) / shares.sum(axis=0), (STEPS, SPOKES))
    steps, spokes = np.meshgrid(np.arange(STEPS, dtype=np.float32), np.arange(SPOKES, dtype=np.float32))
    return cv2.remap(layers, steps + slide, spokes, cv2.INTER_LINEAR)


def _step(coefficients: Array, design: Array, sizes: Array, gradient: Array, error: Array) -> Array:
    size = (STEPS // CELL[1], SPOKES // CELL[0])
    power, pull = (
        cv2.resize(gradient * other, size, interpolation=cv2.INTER_AREA).ravel()
        for other in (gradient, error)
    )
    wanted = design @ coefficients + pull / (power + 1e-6)
    return _ridge(design, RING_PULL * power, wanted, sizes)


def _ridge(design: Array, weights: Array, wanted: Array, sizes: Array) -> Array:
    weighted = design.T * weights
    return np.linalg.solve(weighted @ design + np.diag(sizes**-2.0), weighted @ wanted)

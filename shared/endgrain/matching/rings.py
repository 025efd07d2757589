"""Do two cuts show one stem? The rings are lined up, and then their local quirks must agree.

Trees of one stand share their ring widths, so the series alone is never evidence. What counts is how
each stretch of ring differs from the same ring a little farther round.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.domain import Basis
from endgrain.matching.ring_warp import RingWarp, warp_from_arcs
from endgrain.matching.spread import beyond_any_strip
from endgrain.matching.still import is_still
from endgrain.matching.votes import best_turns, likenesses, weight, where
from endgrain.vision.rings import REACH, SPOKES, STEPS, to_patch
from endgrain.vision.template import Template

SECTORS, BANDS = 16, 8
RING_SHARE = 0.3
"""What the plain likeness of the rings adds. At this weight, one shared series does no better than chance."""
NEIGHBOUR = 3
"""Spokes between a stretch of ring and the stretches that predict it."""
CELL_PLACES = (
    np.exp(2j * np.pi * (np.arange(SECTORS)[:, None] + 0.5) / SECTORS) * (np.arange(BANDS) + 0.5)
) * (REACH / BANDS)


@dataclass(frozen=True)
class RingFit:
    agreement: float
    mirrored: bool
    warp: RingWarp
    correlation: float
    places: Array
    cells: Array


def fit_rings(first: Template, second: Template, least_lead: float = 0) -> RingFit | None:
    ours, theirs = (template.features[Basis.RINGS].places for template in (first, second))
    if min(len(ours), len(theirs)) < 20:
        return None
    likeness = likenesses(first.vectors[Basis.RINGS], second.vectors[Basis.RINGS])
    rows, columns = where(likeness > np.maximum(likeness.max(axis=1, keepdims=True) - 0.12, 0.4))
    weights = weight(likeness[rows, columns])
    senses = {False: theirs, True: theirs.conj()}
    turns = [(*best_turns(ours[rows], seen[columns], weights, 1)[0], flip) for flip, seen in senses.items()]
    most = max(lead for lead, _, _ in turns)
    if most < least_lead:
        return None
    fits = []
    for lead, turn, mirrored in turns:
        if lead > 0.75 * most:
            warp = warp_from_arcs(ours, senses[mirrored], likeness, turn)
            fits.append(_agree(first, second, warp, mirrored))
    return max(fits, key=lambda fit: fit.agreement, default=None)


def mirror(polar: Array) -> Array:
    return polar[-np.arange(SPOKES)]


def _agree(first: Template, second: Template, warp: RingWarp, mirrored: bool) -> RingFit:
    ours, theirs = first.polar, mirror(second.polar) if mirrored else second.polar
    warp = warp.refined(ours, theirs)
    moved = warp.apply(theirs)
    shared = _by_cell(((ours != 0) & (moved != 0)).astype(np.float32)) > 0.4
    shared[:, 0] = False  # next to the pith, all spokes cross the same few pixels
    if not mirrored and _is_still(first, second, warp):
        shared[:] = False  # no log is cut again without moving
    rings = _correlations(ours, moved)[shared]
    quirks = _correlations(_own_quirks(first), _quirks(moved))[shared]
    places, cells = CELL_PLACES[shared], quirks + RING_SHARE * rings
    correlation = float(rings.sum() / max(1, len(rings)))
    return RingFit(beyond_any_strip(places, cells), mirrored, warp, correlation, places, cells)


def _is_still(first: Template, second: Template, warp: RingWarp) -> bool:
    circle = np.s_[:: SPOKES // 8, STEPS // 2]
    ours = to_patch(first.pith, *(grid[circle] for grid in np.indices((SPOKES, STEPS))))
    return is_still(first, second, ours, to_patch(second.pith, *(grid[circle] for grid in warp.sources())))


@lru_cache(4)
def _own_quirks(template: Template) -> Array:
    return _quirks(template.polar)


def _quirks(polar: Array) -> Array:
    expected = _expected(polar)
    share = _by_cell(polar * expected) / (_by_cell(expected * expected) + 1e-6)
    return np.asarray(polar - cv2.resize(share, (STEPS, SPOKES), interpolation=cv2.INTER_NEAREST) * expected)


def _expected(polar: Array) -> Array:
    """Each point as the same ring on either side foretells it."""
    shifts = np.arange(-5, 6)
    total = np.zeros_like(polar)
    for side in (-NEIGHBOUR, NEIGHBOUR):
        beside = np.pad(np.roll(polar, side, axis=0), ((0, 0), (5, 5)))
        choices = np.stack([beside[:, 5 + shift : 5 + shift + STEPS] for shift in shifts])
        fits = cv2.blur((choices * polar).reshape(-1, STEPS), (41, 3)).reshape(choices.shape)
        shares = np.exp(10 * fits - 0.04 * np.square(shifts, dtype=np.float32)[:, None, None])
        total += (shares * choices).sum(axis=0) / shares.sum(axis=0)
    return total


def _correlations(ours: Array, theirs: Array) -> Array:
    return np.asarray(
        _by_cell(ours * theirs) / np.sqrt(_by_cell(ours * ours) * _by_cell(theirs * theirs) + 1e-6)
    )


def _by_cell(values: Array) -> Array:
    return cv2.resize(values, (BANDS, SECTORS), interpolation=cv2.INTER_AREA)

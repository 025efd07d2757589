"""Do two cuts show one stem? The rings are lined up, and then their local quirks must agree.

The pair supplies its own measure of chance. Each cell is held against the same cell with one face turned
about its pith. Lining rings up also makes their quirks agree a little, the more so the cleaner and more alike
they are, so the whole fit is made again at wrong turns, and what it gains there is taken off.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.quirks import INNERMOST, MIRROR, quirks_of
from endgrain.matching.ring_warp import RingWarp, eased, warp_from_arcs
from endgrain.matching.spread import beyond_any_strip
from endgrain.matching.still import is_still
from endgrain.matching.votes import best_turns, likenesses, weight, where
from endgrain.vision.rings import REACH, SPOKES, STEPS, to_patch
from endgrain.vision.template import Template

FEWEST_ARCS = 20
"""With fewer on either face, no warp is fitted. Set by hand."""
SECTORS, BANDS = 16, 8
"""The cells, round the pith and outwards. More give more evidence, but each is less sure. Set by hand."""
LEAST_SHARED = 0.4
"""The share of a cell that must be wood on both faces. Set by hand."""
LIKENESS_MARGIN, LEAST_LIKENESS = 0.12, 0.4
"""An arc votes with each partner this close to its likeliest, and at least this alike. Set by hand."""
RIVAL_LEAD = 0.75
"""The plain and the mirrored turn are both fitted if one has this share of the other's lead. Set by hand."""
STRONGEST_CELL = 5.0
"""In standard deviations, so that no knot or mark can carry a match. Set by hand."""
STRIP = 0.2
"""The share of the cells that is left out for a label or a stamp. Set by hand."""
WIDE_STRIP, ALLOWANCE = 0.6, 1.5
"""Painted letters across the pith can reach half the cells, so the rest must agree nearly as well. The share
of the cells that is left out for them, and the agreement that this may cost. Set by hand, after paint proved
a new cut; `benchmarks/hard_negatives.py` tests them."""
QUIRK_REACH = 3
"""Spokes over which a quirk still resembles itself. Set by hand."""
IS_TURNED = np.r_[np.abs(np.arange(SPOKES) - SPOKES / 2) < SPOKES / 2 - QUIRK_REACH, np.ones(SPOKES, bool)]
"""The turns, in spokes, that are too wide for any quirk to meet itself, and all the mirrored ones."""
WRONG_TURNS = {2.0: 6, 13.0: 2}
"""How many are fitted, from each agreement on. Only where a verdict may hang on them need they be many. Set
by hand, since each costs a whole fit."""
USUAL_GAIN = 0.15, 1.15
"""The mean and the spread of the cells at wrong turns, on real wood."""
USUAL_COUPLING = 1.15
"""How much more a sum of neighbouring cells varies than one of independent cells. Set by hand, as the least
that any pair is charged."""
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
    """Each cell's agreement, in standard deviations above chance."""


def fit_rings(first: Template, second: Template, least_lead: float = 0) -> RingFit | None:
    ours, theirs = (template.features[Basis.RINGS].places for template in (first, second))
    if min(len(ours), len(theirs)) < FEWEST_ARCS:
        return None
    likeness = likenesses(*(each.features[Basis.RINGS].vectors(Basis.RINGS) for each in (first, second)))
    likeliest = likeness.max(axis=1, keepdims=True)
    rows, columns = where(likeness > np.maximum(likeliest - LIKENESS_MARGIN, LEAST_LIKENESS))
    weights = weight(likeness[rows, columns])
    senses = {False: theirs, True: theirs.conj()}
    turns = [(*best_turns(ours[rows], seen[columns], weights, 1)[0], flip) for flip, seen in senses.items()]
    most = max(lead for lead, _, _ in turns)
    if most <= least_lead:
        return None

    def fitted(turn: complex, mirrored: bool) -> RingFit:
        return _agree(first, second, warp_from_arcs(ours, senses[mirrored], likeness, turn), mirrored)

    fits = ((fitted(turn, mirrored), turn) for lead, turn, mirrored in turns if lead > RIVAL_LEAD * most)
    best, turn = max(fits, key=lambda each: each[0].agreement)
    mean, spread = USUAL_GAIN
    if counts := [count for least, count in WRONG_TURNS.items() if best.agreement >= least]:
        wrong = turn * np.exp(2j * np.pi * np.arange(1, counts[-1] + 1) / (counts[-1] + 1))
        if len(cells := np.concatenate([fitted(each, best.mirrored).cells for each in wrong])):
            mean, spread = max(0, cells.mean()), max(1, cells.std())
    gain = mean * np.sqrt(len(best.cells) * (1 - STRIP)) / USUAL_COUPLING
    return replace(best, agreement=float((best.agreement - gain) / spread))


def mirror(polar: Array) -> Array:
    return polar[-np.arange(SPOKES)]


def _agree(first: Template, second: Template, warp: RingWarp, mirrored: bool) -> RingFit:
    ours, theirs, their_quirks = first.polar, second.polar, quirks_of(second)
    if mirrored:
        theirs, their_quirks = mirror(theirs), mirror(their_quirks) * MIRROR
    warp = warp.refined(ours, theirs)
    moved = warp.apply(theirs)
    shared = _by_cell(((ours != 0) & (moved != 0)).astype(np.float32)) > LEAST_SHARED
    shared[:, : INNERMOST * BANDS // STEPS] = False
    if not mirrored and _is_still(first, second, warp):
        shared[:] = False  # no log is cut again without moving
    at_turns = _products(quirks_of(first), eased(ours, moved, warp.apply(their_quirks)))[shared]
    turned = at_turns[:, IS_TURNED]
    at_turns = (at_turns - turned.mean(axis=1, keepdims=True)) / (turned.std(axis=1, keepdims=True) + 1e-6)
    weights = np.sqrt(np.abs(CELL_PLACES[shared]))  # an outer cell holds more wood
    weights *= np.sqrt(len(weights)) / (np.linalg.norm(weights) + 1e-9)
    at_turns = weights[:, None] * np.clip(at_turns, -STRONGEST_CELL, STRONGEST_CELL)
    coupling = max(
        USUAL_COUPLING, float(at_turns[:, IS_TURNED].sum(axis=0).std() / np.sqrt(max(1, len(at_turns))))
    )
    places, cells = CELL_PLACES[shared], at_turns[:, 0]
    correlation = float(np.vdot(ours, moved) / (np.linalg.norm(ours) * np.linalg.norm(moved) + 1e-6))
    clear_of_paint = beyond_any_strip(places, cells, WIDE_STRIP) * np.sqrt((1 - STRIP) / (1 - WIDE_STRIP))
    agreement = min(beyond_any_strip(places, cells, STRIP) / coupling, clear_of_paint / coupling + ALLOWANCE)
    return RingFit(agreement, mirrored, warp, correlation, places, cells)


def _products(ours: Array, theirs: Array) -> Array:
    """(SECTORS, BANDS, 2 * SPOKES): each cell's product with the other's at every turn, and then mirrored."""
    by_band = [each.reshape(SPOKES, BANDS, -1).swapaxes(0, 1) for each in (ours, theirs)]
    by_spokes = by_band[0] @ by_band[1].swapaxes(1, 2)
    spokes = np.arange(SPOKES)
    partners = np.c_[spokes + spokes[:, None], spokes - spokes[:, None]] % SPOKES
    by_turn = by_spokes[:, spokes[:, None], partners]
    is_apart = IS_TURNED[
        (partners[:, SPOKES:] - spokes[:, None]) % SPOKES
    ]  # a mirror leaves its axis in place
    by_turn[..., SPOKES:] *= is_apart / np.sqrt(is_apart.mean())
    return np.asarray(by_turn.reshape(BANDS, SECTORS, -1, 2 * SPOKES).sum(axis=2).swapaxes(0, 1))


def _is_still(first: Template, second: Template, warp: RingWarp) -> bool:
    circle = np.s_[:: SPOKES // 8, STEPS // 2]
    ours = to_patch(first.pith, *(grid[circle] for grid in np.indices((SPOKES, STEPS))))
    return is_still(first, second, ours, to_patch(second.pith, *(grid[circle] for grid in warp.sources())))


def _by_cell(values: Array) -> Array:
    return cv2.resize(values, (BANDS, SECTORS), interpolation=cv2.INTER_AREA)

"""Whether two photos show the two sides of one pile, whose layouts are then rough mirror images.

This only keeps a log from being counted twice. A pair says where a log's other end should lie, and is no
evidence of its origin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from endgrain.basics.arrays import Array
from endgrain.basics.domain import SMALLEST_PILE
from endgrain.loads.numbering import Polygon
from endgrain.vision.outline import Outline

MIRRORED = (-1, 1)
CONTROLS = ((1, 1), (1, -1), (-1, -1))
"""Unmirrored, and both ways upside down: no other side looks so, and they show what chance can do."""
NEIGHBOURHOOD = 12
"""The faces whose mean ellipse is the unit of length at a place. It is called a radius below."""
ANCHORS, MOST_TRIES, FEWEST_TRIES = 40, 800, 40
"""Faces that are tried on every face of the other photo, and how many tries are grown at first and last."""
SHIFT, TAPER = 0.35, 0.24
"""Standard deviations between a log's two ends: of the place in radii, and of the log of the diameter."""
ROOM, MISSED = 4.5, 0.15
"""The square radii that a face takes up in a pile, and the share of ends with no partner in its place."""
STRAY, REACH = 0.9, 1.8
"""In radii: how far from its place an end may lie to steer a view, and to be paired at all."""
SAME_VIEW = np.array([1.0, 0, 0, 0, 1, 0, 0, 0])
VIEW_SPREAD = np.array([0.12, 0.12, 0.4, 0.12, 0.12, 0.4, 0.015, 0.015])
"""The first eight entries of a homography between two neighbourhoods, and how far they may stray."""
REFITS = 3
"""Of a view that has reached every face."""
MAP_CELLS = 400
"""Along the side of the map of nearest faces."""
LEAST_LEAD, RIVAL_FACTOR = 10, 1.5
"""The mirrored fit's log likelihood ratio must be this far above this multiple of its best rival's.
Chosen on simulated piles and the training piles, where no wrong fit led by more than 4."""


class _Layout:
    """One photo's faces, each with the frame in which its neighbours are round and of radius one."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self.centres = np.array([each.centre for each in outlines])
        self.radii = np.array([each.diameter / 2 for each in outlines])
        self.by_distance = np.argsort(cdist(self.centres, self.centres), axis=1, kind="stable")
        self.frames = np.array([each.ellipse for each in outlines])[self.by_distance[:, :NEIGHBOURHOOD]].mean(
            1
        )
        self.to_frames = np.linalg.inv(self.frames)
        self.units = np.sqrt(np.linalg.det(self.frames))
        self.sizes = np.log(self.radii / self.units)
        margin = REACH * self.units.max()
        self._corner = self.centres.min(axis=0) - margin
        extent = self.centres.max(axis=0) + margin - self._corner
        self._cell = np.sqrt(extent.prod()) / MAP_CELLS
        faces = np.full((extent / self._cell).astype(int) + 1, -1)
        faces[tuple(((self.centres - self._corner) / self._cell).astype(int).T)] = np.arange(len(outlines))
        self._nearest = faces[tuple(distance_transform_edt(faces < 0, None, False, True))]

    def nearest(self, points: Array) -> Array:
        """From a map, since a tree is too slow for a million points."""
        cells = np.clip((points - self._corner) / self._cell, 0, np.array(self._nearest.shape) - 1).astype(
            int
        )
        return np.asarray(self._nearest[cells[..., 0], cells[..., 1]])

    def around(self, origins: Array, faces: Array) -> Array:
        """(T, K, 2) centres of each try's faces, in the frame of its origin."""
        return np.asarray((self.centres[faces] - self.centres[origins, None]) @ self.to_frames[origins])


@dataclass(frozen=True)
class _Fit:
    """One way to lay our faces on theirs. Each array has a row for each of our faces."""

    evidence: float
    places: Array
    partners: Array
    """The face that lies in its place, or -1."""


def opposite_ends(first: Sequence[Polygon], second: Sequence[Polygon]) -> list[tuple[int, int]]:
    """The faces that are the two ends of one log, or none unless the photos surely show one pile's sides."""
    if min(len(first), len(second)) < SMALLEST_PILE:
        return []
    if _order(second) < _order(first):
        return sorted((one, other) for other, one in opposite_ends(second, first))
    our_faces, their_faces = _usable(first), _usable(second)
    if min(len(our_faces), len(their_faces)) < SMALLEST_PILE:
        return []
    ours, theirs = _Layout(list(our_faces.values())), _Layout(list(their_faces.values()))
    best, *others = _fits(ours, theirs, MIRRORED)
    lead = best.evidence - LEAST_LEAD
    if lead < 0 or lead < RIVAL_FACTOR * _best_rival(ours, theirs, best, others):
        return []
    our_numbers, their_numbers = list(our_faces), list(their_faces)
    return [(our_numbers[one], their_numbers[other]) for one, other in _assigned(theirs, best)]


def _order(polygons: Sequence[Polygon]) -> tuple[int, list[list[list[int]]]]:
    """The search is not symmetric, so it always starts from the same photo."""
    return len(polygons), [[list(point) for point in polygon] for polygon in polygons]


def _usable(polygons: Sequence[Polygon]) -> dict[int, Outline]:
    outlines = {n: Outline(np.array(each, float)) for n, each in enumerate(polygons) if len(each) > 2}
    with np.errstate(invalid="ignore"):  # an outline that crosses itself may have no ellipse
        return {n: each for n, each in outlines.items() if each.area > 0 and np.isfinite(each.ellipse).all()}


def _fits(ours: _Layout, theirs: _Layout, flip: tuple[int, int]) -> list[_Fit]:
    """The best first. Each try lays one face on another and grows outwards, unless it falls behind."""
    count = len(ours.radii)
    spread = np.argsort(ours.centres[:, 0], kind="stable")[:: -(-count // ANCHORS)]
    anchors, origins = (each.ravel() for each in np.meshgrid(spread, np.arange(len(theirs.radii))))
    views = np.tile(SAME_VIEW, (len(anchors), 1))
    reached, tries = NEIGHBOURHOOD, MOST_TRIES
    rounds_with_all = 0
    while True:
        faces = ours.by_distance[anchors, :reached]
        here = ours.around(anchors, faces) * flip
        carried, growth = _carried(here, views)
        places = carried @ theirs.frames[origins] + theirs.centres[origins, None]
        partners = theirs.nearest(places)
        there = theirs.around(origins, partners)
        strays = (
            np.linalg.norm(there - carried, axis=-1) * theirs.units[origins, None] / theirs.units[partners]
        )
        radii = ours.radii[faces] * growth * (theirs.units[origins] / ours.units[anchors])[:, None]
        odds = _odds(strays, np.log(radii / theirs.radii[partners]), ours.sizes.var() + theirs.sizes.var())
        evidence = np.where(strays < REACH, np.log(MISSED + odds), 0).sum(axis=1)
        evidence -= (((views - SAME_VIEW) / VIEW_SPREAD) ** 2).sum(axis=1) / 2
        kept = np.argsort(-evidence, kind="stable")[:tries]
        rounds_with_all += reached >= count
        if rounds_with_all > REFITS:
            break
        views = _views(here[kept], there[kept], (odds / (MISSED + odds))[kept])
        anchors, origins = anchors[kept], origins[kept]
        reached, tries = int(1.4 * reached), max(FEWEST_TRIES, int(0.6 * tries))
    partners, in_order = np.where(strays < STRAY, partners, -1), np.argsort(faces, axis=1)
    return [_Fit(float(evidence[n]), places[n, in_order[n]], partners[n, in_order[n]]) for n in kept]


def _carried(points: Array, views: Array) -> tuple[Array, Array]:
    """Where each homography takes its points, and by how much it enlarges a face there."""
    matrices = np.c_[views, np.ones(len(views))].reshape(-1, 3, 3)
    seen = points @ matrices[:, :, :2].transpose(0, 2, 1) + matrices[:, None, :, 2]
    depths = np.maximum(seen[..., 2], 0.05)
    growth = np.sqrt(np.maximum(np.linalg.det(matrices), 1e-6)[:, None] / depths**3)
    return seen[..., :2] / depths[..., None], growth


def _odds(strays: Array, ratios: Array, size_variance: float) -> Array:
    """How much likelier a face's place and size are for the log's other end than for any end."""
    by_chance = max(size_variance, 1.5 * TAPER**2)
    of_place = ROOM / (2 * np.pi * SHIFT**2) * np.exp(-((strays / SHIFT) ** 2) / 2)
    of_size = np.sqrt(by_chance) / TAPER * np.exp(ratios**2 / 2 * (1 / by_chance - TAPER**-2))
    return np.asarray((1 - MISSED) * of_place * of_size)


def _views(here: Array, there: Array, weights: Array) -> Array:
    """Each try's homography by weighted least squares, held near `SAME_VIEW` while its pairs are few."""
    terms = np.zeros((*here.shape, 8))
    terms[..., 0, 0:2] = terms[..., 1, 3:5] = here
    terms[..., 0, 2] = terms[..., 1, 5] = 1
    terms[..., 6:] = -there[..., None] * here[..., None, :]
    terms = terms.reshape(len(here), -1, 8)
    weighted = terms.transpose(0, 2, 1) * np.repeat(weights, 2, axis=1)[:, None] / SHIFT**2
    normal = weighted @ terms + np.diag(VIEW_SPREAD**-2)
    wanted = weighted @ there.reshape(len(here), -1, 1) + (SAME_VIEW / VIEW_SPREAD**2)[:, None]
    return np.asarray(np.linalg.solve(normal, wanted)[..., 0])


def _best_rival(ours: _Layout, theirs: _Layout, best: _Fit, others: Sequence[_Fit]) -> float:
    """The evidence for the best fit that must be wrong if `best` is right. A regular pile has good ones."""
    paired = best.partners >= 0
    elsewhere = [each for each in others if (each.partners == best.partners)[paired].mean() < 0.1]
    controls = [_fits(ours, theirs, flip)[0] for flip in CONTROLS]
    return max(0, *(each.evidence for each in elsewhere + controls))


def _assigned(theirs: _Layout, fit: _Fit) -> list[tuple[int, int]]:
    costs = np.minimum(cdist(fit.places, theirs.centres) / theirs.units, REACH) ** 2
    pairs = np.c_[linear_sum_assignment(costs)].tolist()
    return [(one, other) for one, other in pairs if costs[one, other] < REACH**2]

"""Which faces are the same in overlapping photos of one pile, from where they lie and how large they are.

This only keeps a log from being counted twice, which matters most for faces too small to identify.
It never links two faces: a link needs their own wood as evidence.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np
from scipy.spatial import Delaunay, KDTree

from endgrain.basics.arrays import Array
from endgrain.basics.domain import SMALLEST_PILE
from endgrain.loads.numbering import Polygon
from endgrain.vision.outline import Outline

ALIKE_QUARTETS = 0.16
"""The distance between the shapes of two quartets of faces, below which they are worth a try."""
TRIES = 6
"""For each pair of photos."""
STRAY, REACH = 0.6, 6
"""In radii: how far from its place a face may lie, and how far from the paired faces the next are sought."""
SIZE_NOISE = 0.05
"""By how much the width of one face differs between photos."""
MISSED = 0.2
"""The share of faces that one photo shows, and the other hides or outlines badly."""
LINK_EVIDENCE, LEAST_EVIDENCE = 5, 12
"""Log likelihood ratios: what a link adds, and what it takes to hold that two photos overlap."""
LEAST_PAIRED = 0.6
"""Of the faces where the photos overlap."""

Pairs = Array
"""(N, 2) places of faces in the first photo and in the second."""


@dataclass(frozen=True)
class PileView:
    """One photo's faces."""

    polygons: Sequence[Polygon]
    logs: Sequence[str | None]

    @cached_property
    def outlines(self) -> list[Outline]:
        return [Outline(np.array(polygon, float)) for polygon in self.polygons]

    @cached_property
    def centres(self) -> Array:
        return np.array([each.centre for each in self.outlines])

    @cached_property
    def radii(self) -> Array:
        return np.array([each.diameter / 2 for each in self.outlines])

    @cached_property
    def whole(self) -> Array:
        """Not among the outermost, which the frame may cut."""
        reaches = np.array(
            [np.r_[each.points.max(axis=0), -each.points.min(axis=0)] for each in self.outlines]
        )
        return np.asarray((reaches.max(axis=0) - reaches > 0.1 * self.radii[:, None]).all(axis=1))

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.centres)


def overlaps(layouts: Sequence[PileView]) -> Iterator[tuple[int, int, Pairs]]:
    """Each two photos that overlap and the faces that they share, the surest first."""
    found = []
    for (first, second), seeds in _seeds(layouts).items():
        ours, theirs = layouts[first], layouts[second]
        for seed in seeds:
            view = _grown(ours, theirs, seed)
            if view is not None and (evidence := _evidence(ours, theirs, view)) >= LEAST_EVIDENCE:
                found.append((evidence, first, second, _shared(ours, theirs, view)))
                break
    for _, first, second, pairs in sorted(found, key=lambda each: -each[0]):
        yield first, second, pairs


def _seeds(layouts: Sequence[PileView]) -> dict[tuple[int, int], list[Pairs]]:
    """A few faces that may be the same: those that are linked, then quartets of one shape."""
    piles = {number: each for number, each in enumerate(layouts) if len(each.polygons) >= SMALLEST_PILE}
    seeds: dict[tuple[int, int], list[Pairs]] = defaultdict(list)
    for first, second in combinations(piles, 2):
        linked = _linked(piles[first], piles[second])
        if len(linked := linked[piles[first].whole[linked[:, 0]] & piles[second].whole[linked[:, 1]]]) > 1:
            seeds[first, second].append(linked)
    quartets = [(number, each) for number, layout in piles.items() for each in _quartets(layout)]
    if len(piles) > 1 and quartets:
        shapes = np.array([_shape(piles[number], each) for number, each in quartets])
        alike = KDTree(shapes).query_pairs(ALIKE_QUARTETS, output_type="ndarray")
        for one, other in alike[
            np.argsort(np.linalg.norm(shapes[alike[:, 0]] - shapes[alike[:, 1]], axis=1))
        ]:
            (first, ours), (second, theirs) = quartets[one], quartets[other]
            # Each quartet is listed from both ends, and one try is enough.
            if first != second and ours[0] < ours[1] and len(seeds[first, second]) < TRIES:
                seeds[first, second].append(np.c_[ours, theirs])
    return seeds


def _linked(ours: PileView, theirs: PileView) -> Pairs:
    places = {log: place for place, log in enumerate(theirs.logs) if log}
    return np.array([(n, places[log]) for n, log in enumerate(ours.logs) if log in places], int).reshape(
        -1, 2
    )


def _quartets(layout: PileView) -> Iterator[list[int]]:
    """Two whole faces that touch, and their neighbours to the left and right."""
    mesh = Delaunay(layout.centres, qhull_options="QJ")
    corner_of = {
        (a, b): c
        for each in mesh.simplices.tolist()
        for a, b, c in (each, each[1:] + each[:1], each[2:] + each[:2])
    }
    for (a, b), left in corner_of.items():
        if (b, a) in corner_of and layout.whole[quartet := [a, b, left, corner_of[b, a]]].all():
            span = np.linalg.norm(layout.centres[a] - layout.centres[b])
            if 0 < span < 2 * (layout.radii[a] + layout.radii[b]):
                yield quartet


def _shape(layout: PileView, quartet: list[int]) -> Array:
    """Six ratios of areas, which stay the same from wherever the pile is seen."""
    a, b, left, right = layout.centres[quartet] @ (1, 1j)
    areas = (
        np.abs(
            [np.imag(np.conj(q - p) * (r - p)) for p, q, r in ((a, b, left), (a, b, right), (left, right, a))]
        )
        + 1
    )
    whole = areas[0] + areas[1]
    return np.asarray(
        np.r_[np.log(layout.radii[quartet] / np.sqrt(whole)), areas[0] / whole, areas[2] / whole]
    )


def _view(ours: PileView, theirs: PileView, pairs: Pairs) -> Array | None:
    """The homography from one photo to the other, with no more freedom than the pairs can fix."""
    here, there = ours.centres[pairs[:, 0]], theirs.centres[pairs[:, 1]]
    if len(pairs) >= 10:
        view, _ = cv2.findHomography(here, there)
        return None if view is None else np.asarray(view)
    if np.linalg.svd(here - here.mean(axis=0), compute_uv=False)[-1] > ours.radii[pairs[:, 0]].mean():
        return np.asarray(np.r_[np.linalg.lstsq(np.c_[here, np.ones(len(here))], there)[0].T, [(0, 0, 1)]])
    turn, _ = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=1e6)
    return None if turn is None else np.asarray(np.r_[turn, [(0, 0, 1)]])


def _carried(layout: PileView, view: Array) -> tuple[Array, Array]:
    """Centres and radii in the other photo. A face beyond its horizon gets a radius of nearly nothing."""
    points = np.c_[layout.centres, np.ones(len(layout.centres))] @ view.T
    depth = np.where(abs(points[:, 2]) < 1e-9, 1e-9, points[:, 2])
    return points[:, :2] / depth[:, None], layout.radii * np.sqrt(
        np.maximum(np.linalg.det(view) / depth**3, 1e-12)
    )


def _nearest(ours: PileView, theirs: PileView, view: Array) -> tuple[Array, Array, Array]:
    """For each of our faces: the nearest of theirs, its distance in radii, and their log size ratio."""
    centres, radii = _carried(ours, view)
    distances, places = theirs.tree.query(centres)
    return places, distances / np.maximum(radii, theirs.radii[places]), np.log(radii / theirs.radii[places])


def _grown(ours: PileView, theirs: PileView, pairs: Pairs) -> Array | None:
    while (view := _view(ours, theirs, pairs)) is not None:
        places, strays, ratios = _nearest(ours, theirs, view)
        near = KDTree(ours.centres[pairs[:, 0]]).query(ours.centres)[0] < REACH * np.median(ours.radii)
        fits = near & (strays < STRAY) & (abs(ratios) < 4 * SIZE_NOISE) & ours.whole & theirs.whole[places]
        if fits.sum() <= len(pairs):
            break
        pairs = np.c_[np.flatnonzero(fits), places[fits]]
    return view


def _evidence(ours: PileView, theirs: PileView, view: Array) -> float:
    """It rests on sizes and links. Places prove nothing, since logs of one size always pack alike."""
    places, strays, ratios = _nearest(ours, theirs, view)
    centres, _ = _carried(ours, view)
    hull = cv2.convexHull(theirs.centres.astype(np.float32))
    inside = np.array([cv2.pointPolygonTest(hull, centre, False) >= 0 for centre in centres.tolist()])
    paired = strays < STRAY
    judged = (inside | paired) & ours.whole & theirs.whole[places]
    linked = _linked(ours, theirs)
    agreed = int((paired[linked[:, 0]] & (places[linked[:, 0]] == linked[:, 1])).sum())
    if (paired & judged).sum() < max(2, LEAST_PAIRED * judged.sum()) or agreed < LEAST_PAIRED * len(linked):
        return 0
    # Against neighbours, since perspective alone makes one side of a photo larger than the other.
    neighbours = theirs.tree.query(theirs.centres[theirs.whole], 2)[1]
    by_chance = max(SIZE_NOISE, float(np.sqrt(np.mean(np.diff(np.log(theirs.radii[neighbours])) ** 2))))
    odds = by_chance / SIZE_NOISE * np.exp(ratios**2 / 2 * (by_chance**-2 - SIZE_NOISE**-2))
    return float(np.log(MISSED + (1 - MISSED) * odds * paired)[judged].sum()) + LINK_EVIDENCE * agreed


def _shared(ours: PileView, theirs: PileView, view: Array) -> Pairs:
    """A face that the frame cuts has its centre elsewhere, but still within the whole face."""
    places, strays, _ = _nearest(ours, theirs, view)
    closest_first = [place for place in np.argsort(strays).tolist() if strays[place] < 1]
    taken = {int(places[place]): place for place in reversed(closest_first)}
    return np.array([(place, other) for other, place in taken.items()], int).reshape(-1, 2)

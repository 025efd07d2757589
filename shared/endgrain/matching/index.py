"""Finds the few faces worth comparing, by letting keypoints vote."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.flips import flipped
from endgrain.matching.method import RANKED, Index, KeyRange, Ranking
from endgrain.matching.neighbours import Neighbours
from endgrain.matching.votes import BINS, strongest, tally
from endgrain.vision.template import Features, Template

INDEXED = 0.62
"""The share of a face's keypoints that is kept, strongest first. Set by hand, as memory against votes."""
SIZES = (5000, 100_000)
PROBES = {Basis.SURFACE: (12, 5), Basis.RINGS: (12, 20)}
NEIGHBOURS = {Basis.SURFACE: (12, 24), Basis.RINGS: (12, 36)}
"""At those sizes of gallery. Among many faces a surface still stands out, but rings need a deeper search.
Chosen with `benchmarks/gallery_scale.py`, as docs/speed.md tells."""
FARTHEST = 1.6
"""The squared distance at which a neighbour's vote has faded to nothing. Set by hand."""
TALLIED = 256
"""Only so many faces, those with the most votes in all, are tallied by turn. Set by hand, to save time."""
STEEPNESS = {Basis.SURFACE: 3, Basis.RINGS: 1}
"""The power of its nearness that a vote weighs. A cut's spots come back more alike than two cuts' arcs. Set
by hand."""
SET_BITS, ANGLE_BITS = 2, 8
KEY_SHIFT = SET_BITS + ANGLE_BITS
"""An entry's id is its face's key, then the number of its set of keypoints, then its direction."""


class VotingIndex(Index[Template]):
    """One basis's keypoints, for every face.

    All of a query's keypoints vote: on a weathered face the strongest are new stains and cracks.
    """

    def __init__(self, basis: Basis) -> None:
        self._basis, self.neighbours = basis, Neighbours(basis)

    def add(self, key: int, template: Template) -> None:
        for number, features in enumerate(template.keypoint_sets(self._basis)):
            kept = strongest(features.levels, INDEXED)
            ids = (key << KEY_SHIFT) + (number << ANGLE_BITS) + _directions(features)
            self.neighbours.add(features.vectors(self._basis)[kept], ids[kept])

    def repack(self, room: float) -> None:
        self.neighbours.repack(room)

    def rank(self, template: Template, scope: KeyRange) -> Ranking:
        """By each face's votes for its best turn, under the guesses at whole faces that give most."""
        votes: Ranking = {}
        views = (template, flipped(template)) if self._basis is Basis.SURFACE else (template,)
        for features in (each for view in views for each in view.keypoint_sets(self._basis)):
            for entry, own in self._votes(features, scope):
                votes[entry >> SET_BITS] = max(own, votes.get(entry >> SET_BITS, own))
        return dict(sorted(votes.items(), key=itemgetter(1), reverse=True)[:RANKED])

    def _votes(self, features: Features, scope: KeyRange) -> Iterator[tuple[int, float]]:
        """By key and set."""
        count, probes = (
            round(np.interp(scope.size, SIZES, each[self._basis])) for each in (NEIGHBOURS, PROBES)
        )
        wanted = [range(run.start << KEY_SHIFT, run.stop << KEY_SHIFT) for run in scope.runs()]
        distances, ids = self.neighbours.nearest(features.vectors(self._basis), count, probes, wanted)
        found = np.nonzero(ids >= 0)
        ours, theirs = _directions(features)[found[0]], ids[found]
        weights = np.maximum(FARTHEST - distances[found], 0) ** STEEPNESS[self._basis]
        keys, faces = np.unique(theirs >> ANGLE_BITS, return_inverse=True)
        # A face's votes for one turn are at most those for all, so most faces need no tally.
        leading = np.sort(np.argsort(-np.bincount(faces, weights))[:TALLIED])
        row_of = np.full(len(keys), -1)
        row_of[leading] = np.arange(len(leading))
        counted = row_of[faces] >= 0
        rows = row_of[faces[counted]]
        turns = [theirs - ours, theirs + ours] if self._basis is Basis.RINGS else [theirs - ours]
        bins = [(turn[counted] % (1 << ANGLE_BITS) * BINS) >> ANGLE_BITS for turn in turns]
        votes = np.max(
            [tally(rows, sense, weights[counted], len(leading)).max(axis=1) for sense in bins], axis=0
        )
        best = np.argsort(-votes, kind="stable")[: RANKED << SET_BITS]
        return zip(keys[leading[best]].tolist(), votes[best].tolist(), strict=True)


def _directions(features: Features) -> Array:
    directions = np.rint(np.angle(features.places) / (2 * np.pi) * (1 << ANGLE_BITS)).astype(np.int64)
    return np.asarray(directions % (1 << ANGLE_BITS))

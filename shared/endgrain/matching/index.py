"""Finds the few faces worth comparing, by letting keypoints vote."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import faiss
import numpy as np
from safetensors.numpy import load_file

from endgrain.arrays import Array
from endgrain.domain import Basis
from endgrain.matching.method import RANKED, Index, Ranking, Scope
from endgrain.matching.votes import BINS, likenesses, tally
from endgrain.vision import weights
from endgrain.vision.template import Features, Template

LAYOUT = "IMI2x8,PQ20x4fs"
"""65,536 lists, chosen by two small codebooks, which is far quicker than by one large one."""
WORDS = 256
INDEXED = 0.62
"""The share of a face's keypoints that is kept in memory, strongest first."""
SIZES = (5000, 100_000)
PROBES = {Basis.SURFACE: (12, 5), Basis.RINGS: (12, 20)}
NEIGHBOURS = {Basis.SURFACE: (12, 24), Basis.RINGS: (12, 36)}
"""At those sizes of gallery. Among many faces a surface still stands out, but rings need a deeper search."""
CROWDED = {Basis.SURFACE: np.inf, Basis.RINGS: 6}
"""Times the mean list's length. Such a list costs much, and holds the arcs that any tree has."""
SHORT_LIST = 100
FARTHEST = 1.6
"""The squared distance at which a neighbour's vote has faded to nothing."""
TALLIED = 256
ANGLE_BITS = 8
"""An entry's id is its face's key, then its keypoint's direction."""


class VotingIndex(Index[Template]):
    """One basis's keypoints, for every face. The codebooks ship trained, so it can start empty.

    All of a query's keypoints vote: on a weathered face the strongest are new stains and cracks.
    """

    def __init__(self, basis: Basis) -> None:
        self._basis = basis
        self._index: Any = _trained_index(basis)  # FAISS's stubs lack some of its Python signatures
        self._is_crowded: Array = np.zeros(WORDS**2, bool)

    def add(self, key: int, template: Template) -> None:
        features = template.features[self._basis]
        levels = (
            np.flatnonzero(features.levels == level) for level in range(features.levels.max(initial=0) + 1)
        )
        kept = np.concatenate([rows[: round(INDEXED * len(rows))] for rows in levels])
        self._index.add_with_ids(
            template.vectors[self._basis][kept], (key << ANGLE_BITS) + _directions(features)[kept]
        )

    def write(self, path: Path) -> None:
        faiss.write_index(self._index, str(path))

    @classmethod
    def read(cls, basis: Basis, path: Path) -> "VotingIndex":
        index = cls(basis)
        index._take(faiss.read_index(str(path)))
        return index

    def repack(self, room: float) -> None:
        """Left alone, FAISS doubles a list that is full, which adds a third to the memory."""
        packed: Any = _trained_index(self._basis)
        old, new = (cast(Any, faiss.downcast_InvertedLists(each.invlists)) for each in (self._index, packed))
        for number in range(old.nlist):
            if size := old.list_size(number):
                new.resize(number, size + round(room * size + 4 * (room * size) ** 0.5))  # some get more
                new.resize(number, size)  # keeps the ids' memory
                blocks = -(-size // old.n_per_block)
                faiss.memcpy(new.get_codes(number), old.get_codes(number), blocks * old.block_size)
                faiss.memcpy(new.get_ids(number), old.get_ids(number), size * np.int64().nbytes)
        packed.ntotal = self._index.ntotal
        self._take(packed)

    def rank(self, template: Template, scope: Scope) -> Ranking:
        """By each face's votes for its best turn."""
        distances, ids = self._neighbours(template, scope.below - scope.first)
        found = np.nonzero((ids >= scope.first << ANGLE_BITS) & (ids < scope.below << ANGLE_BITS))
        ours, theirs = _directions(template.features[self._basis])[found[0]], ids[found]
        weights = np.maximum(FARTHEST - distances[found], 0)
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
        best = np.argsort(-votes, kind="stable")[:RANKED]
        return dict(zip(keys[leading[best]].tolist(), votes[best].tolist(), strict=True))

    def _neighbours(self, template: Template, size: int) -> tuple[Array, Array]:
        probes, count = (round(np.interp(size, SIZES, each[self._basis])) for each in (PROBES, NEIGHBOURS))
        lists, distances = _lists(self._basis, template, probes)
        self._index.nprobe, lists = probes, np.where(self._is_crowded[lists], -1, lists)
        found = self._index.search_preassigned(template.vectors[self._basis], count, lists, distances)
        return cast(tuple[Array, Array], found)

    def _take(self, index: Any) -> None:
        lengths = np.array([index.get_list_size(number) for number in range(index.nlist)])
        self._index, self._is_crowded = (
            index,
            lengths > CROWDED[self._basis] * max(lengths.mean(), SHORT_LIST),
        )


@lru_cache(8)
def _lists(basis: Basis, template: Template, probes: int) -> tuple[Array, Array]:
    """The lists to read and their distances, which are the same in every index."""
    return nearest_lists(_codebooks()[f"{basis}.lists"], template.vectors[basis], probes)


def nearest_lists(codebook: Array, vectors: Array, count: int) -> tuple[Array, Array]:
    """What FAISS's quantiser gives, in a quarter of its time: numpy sorts short rows with vector code."""
    centres = codebook.reshape(2, WORDS, -1)
    halves = vectors.reshape(len(vectors), 2, centres.shape[2]).swapaxes(0, 1)
    distances = np.stack([2 - 2 * likenesses(*half) for half in zip(halves, centres, strict=True)])
    # A positive float sorts as its bits do, so its lowest ones can carry the word along.
    best = np.sort(distances.view(np.int32) & -WORDS | np.arange(WORDS, dtype=np.int32))[..., :count]
    ranks = np.arange(1, count + 1)
    first, second = np.nonzero(np.outer(ranks, ranks) <= count)  # no other pair can be among the nearest
    sums = best.view(np.float32)[0][:, first] + best.view(np.float32)[1][:, second]
    rows, chosen = np.arange(len(vectors))[:, None], np.argsort(sums)[:, :count]
    lists = best[0, rows, first[chosen]] % WORDS + best[1, rows, second[chosen]] % WORDS * WORDS
    return lists.astype(np.int64), sums[rows, chosen]


def _directions(features: Features) -> Array:
    directions = np.rint(np.angle(features.places) / (2 * np.pi) * (1 << ANGLE_BITS)).astype(np.int64)
    return np.asarray(directions % (1 << ANGLE_BITS))


def empty_index() -> faiss.IndexIVFPQFastScan:
    return cast(faiss.IndexIVFPQFastScan, faiss.index_factory(Features.WIDTH + 2, LAYOUT))


def quantisers(index: faiss.IndexIVFPQFastScan) -> dict[str, faiss.ProductQuantizer]:
    lists = cast(faiss.MultiIndexQuantizer, faiss.downcast_index(index.quantizer))
    return {"lists": lists.pq, "codes": index.pq}


def _trained_index(basis: Basis) -> faiss.IndexIVFPQFastScan:
    faiss.omp_set_num_threads(1)  # one search is too small to share out
    index = empty_index()
    for part, quantiser in quantisers(index).items():
        faiss.copy_array_to_vector(_codebooks()[f"{basis}.{part}"], quantiser.centroids)
    index.quantizer.ntotal = index.nlist
    index.is_trained = index.quantizer.is_trained = True
    return index


@cache
def _codebooks() -> dict[str, Array]:
    return load_file(weights.FOLDER / weights.CODEBOOKS)

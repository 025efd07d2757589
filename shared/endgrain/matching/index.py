"""Finds the few faces worth comparing, by letting keypoints vote."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import cast

import faiss
import numpy as np
from safetensors.numpy import load_file

from endgrain.arrays import Array
from endgrain.domain import Basis
from endgrain.matching.method import SHORTLIST, Index
from endgrain.matching.template import Features, Template
from endgrain.matching.votes import BINS, tally, weight
from endgrain.vision import weights

LAYOUT = "IMI2x7,PQ20x4fs"
"""16,384 lists, chosen by two small codebooks, which is far quicker than by one large one."""
PROBES = 8
NEIGHBOURS = 12
ANGLE_BITS = 8
"""An entry's id is its face's key, then its keypoint's direction."""
STANDING_OUT = 3.5
"""Times the votes of the best face that is too far down to be listed."""


class VotingIndex(Index[Template]):
    """One basis's keypoints, for every face. The codebooks ship trained, so it can start empty.

    Every keypoint votes: on a weathered face the strongest are new stains and cracks.
    """

    def __init__(self, basis: Basis) -> None:
        faiss.omp_set_num_threads(1)  # one search is too small to share out
        self._basis = basis
        self._index = empty_index()
        for part, quantiser in quantisers(self._index).items():
            faiss.copy_array_to_vector(_codebooks()[f"{basis}.{part}"], quantiser.centroids)
        self._index.quantizer.ntotal = self._index.nlist
        self._index.is_trained = self._index.quantizer.is_trained = True
        self._index.nprobe = PROBES

    def add(self, key: int, template: Template) -> None:
        vectors, directions = template.vectors[self._basis], _directions(template.features[self._basis])
        self._index.add_with_ids(vectors, (key << ANGLE_BITS) + directions)

    def write(self, path: Path) -> None:
        faiss.write_index(self._index, str(path))

    @classmethod
    def read(cls, basis: Basis, path: Path) -> "VotingIndex":
        index = cls(basis)
        index._index = cast(faiss.IndexIVFPQFastScan, faiss.read_index(str(path)))
        return index

    def shortlist(self, template: Template, below: int, exclude: Collection[int]) -> list[int]:
        """The face with the most votes, then any others that stand out from the crowd."""
        keys, votes = self._votes(template)
        allowed = np.flatnonzero((keys < below) & ~np.isin(keys, list(exclude)))
        ranked = allowed[np.argsort(-votes[allowed], kind="stable")[: SHORTLIST + 1]]
        crowd = votes[ranked[-1]] if len(ranked) > SHORTLIST else 0
        listed = max(1, int((votes[ranked] > STANDING_OUT * crowd).sum()))
        return [int(key) for key in keys[ranked[:listed]]]

    def _votes(self, template: Template) -> tuple[Array, Array]:
        """The faces that got any votes, and each one's votes for its best turn."""
        vectors, directions = template.vectors[self._basis], _directions(template.features[self._basis])
        distances, ids = self._index.search(vectors, NEIGHBOURS)
        found = ids >= 0
        keys, faces = np.unique(ids[found] >> ANGLE_BITS, return_inverse=True)
        ours, theirs = np.broadcast_to(directions[:, None], ids.shape)[found], ids[found]
        weights = weight(1.1 - distances[found] / 2)  # compression adds about 0.2 to a distance
        turns = [theirs - ours, theirs + ours] if self._basis is Basis.RINGS else [theirs - ours]
        bins = [(turn % (1 << ANGLE_BITS) * BINS) >> ANGLE_BITS for turn in turns]
        return keys, np.max([tally(faces, sense, weights, len(keys)).max(axis=1) for sense in bins], axis=0)


def _directions(features: Features) -> Array:
    directions = np.rint(np.angle(features.places) / (2 * np.pi) * (1 << ANGLE_BITS)).astype(np.int64)
    return np.asarray(directions % (1 << ANGLE_BITS))


def empty_index() -> faiss.IndexIVFPQFastScan:
    return cast(faiss.IndexIVFPQFastScan, faiss.index_factory(Features.WIDTH + 2, LAYOUT))


def quantisers(index: faiss.IndexIVFPQFastScan) -> dict[str, faiss.ProductQuantizer]:
    lists = cast(faiss.MultiIndexQuantizer, faiss.downcast_index(index.quantizer))
    return {"lists": lists.pq, "codes": index.pq}


@cache
def _codebooks() -> dict[str, Array]:
    return load_file(weights.FOLDER / weights.CODEBOOKS)

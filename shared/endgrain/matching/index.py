"""Finds the few faces worth comparing, by letting keypoints vote."""

from functools import cache

import faiss
import numpy as np
from safetensors.numpy import load_file

from endgrain.arrays import Array
from endgrain.domain import Basis
from endgrain.matching.template import Template
from endgrain.matching.votes import BINS, tally, weight
from endgrain.vision import weights

LISTS = 2048
SUBVECTORS = 20
PROBES = 4
NEIGHBOURS = 12
ANGLE_BITS = 8
"""An entry's id is its face's key, then its keypoint's direction."""


class VotingIndex:
    """One basis's keypoints, for every face. The codebooks ship trained, so it can start empty."""

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        centres, codes = (_codebooks()[f"{basis}.{part}"].astype(np.float32) for part in ("centres", "codes"))
        self._index = empty_index(centres.shape[1])
        self._index.quantizer.add(centres)
        faiss.copy_array_to_vector(codes, self._index.pq.centroids)
        self._index.is_trained, self._index.nprobe = True, PROBES

    def add(self, key: int, template: Template) -> None:
        self._index.add_with_ids(
            template.vectors[self.basis], (key << ANGLE_BITS) + self._directions(template)
        )

    def votes(self, template: Template) -> dict[int, float]:
        """For each face that got any, its votes for its best turn."""
        distances, ids = self._index.search(template.vectors[self.basis], NEIGHBOURS)
        rows, columns = np.nonzero(ids >= 0)
        keys, faces = np.unique(ids[rows, columns] >> ANGLE_BITS, return_inverse=True)
        ours, theirs = self._directions(template)[rows], ids[rows, columns] % (1 << ANGLE_BITS)
        weights = weight(1.1 - distances[rows, columns] / 2)
        turns = [theirs - ours, theirs + ours] if self.basis is Basis.RINGS else [theirs - ours]
        bins = [(turn % (1 << ANGLE_BITS) * BINS) >> ANGLE_BITS for turn in turns]
        best = np.max([tally(faces, sense, weights, len(keys)).max(axis=1) for sense in bins], axis=0)
        return dict(zip(keys.tolist(), best.tolist(), strict=True))

    def _directions(self, template: Template) -> Array:
        turns = np.angle(template.features[self.basis].places) / (2 * np.pi)
        return np.asarray(np.rint(turns * (1 << ANGLE_BITS)).astype(np.int64) % (1 << ANGLE_BITS))


def empty_index(width: int) -> faiss.IndexIVFPQFastScan:
    return faiss.IndexIVFPQFastScan(faiss.IndexFlatL2(width), width, LISTS, SUBVECTORS, 4)


@cache
def _codebooks() -> dict[str, Array]:
    return load_file(weights.FOLDER / weights.CODEBOOKS)

"""The nearest of many keypoints, from FAISS's inverted lists. The codebooks ship trained."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, cast

import faiss
import numpy as np
from safetensors.numpy import load_file

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.list_files import copy_lists, lengths_of, map_lists, write_lists
from endgrain.matching.votes import likenesses
from endgrain.vision import weights
from endgrain.vision.template import Features

LAYOUT = "IMI2x8,PQ20x4fs"
"""65,536 lists, chosen by two small codebooks, which is far quicker than by one large one."""
WORDS = 256
"""In each of those two codebooks, as `LAYOUT` gives."""
QUERY_BY_QUERY, SHORT_LISTS = 10, 1_000_000
"""FAISS's default scan gathers the queries that share a list. Under so many entries it is slower."""
CROWDED = {Basis.SURFACE: np.inf, Basis.RINGS: 6}
"""Times the mean list's length. Such a list costs much, and holds the arcs that any tree has. Set by hand."""
LEAST_MEAN = 100
"""So that no list of a small gallery counts as crowded. Set by hand."""


class Neighbours:
    def __init__(self, basis: Basis) -> None:
        self._basis = basis
        self._index: Any = _trained_index(basis)  # FAISS's stubs lack some of its Python signatures
        self._is_crowded: Array = np.zeros(WORDS**2, bool)

    def add(self, vectors: Array, ids: Array) -> None:
        self._index.add_with_ids(vectors, ids)

    def nearest(
        self, vectors: Array, count: int, probes: int, wanted: Sequence[range]
    ) -> tuple[Array, Array]:
        """(N, count) squared distances and ids, from `probes` lists each. An id of -1 is no neighbour.

        Entries whose ids are not `wanted` take no neighbour's place, so it is as if the index lacked them.
        """
        lists, distances = nearest_lists(_codebooks()[f"{self._basis}.lists"], vectors, probes)
        self._index.implem = QUERY_BY_QUERY if self._index.ntotal < SHORT_LISTS else 0
        lists = np.where(self._is_crowded[lists], -1, lists)
        vectors, lists, distances = map(np.ascontiguousarray, (vectors, lists, distances))
        found = np.empty((len(vectors), count), np.float32), np.empty((len(vectors), count), np.int64)
        options, selector = faiss.SearchParametersIVF(), _selector(wanted)
        options.sel, options.nprobe = selector, probes
        # FAISS's own wrapper of this call takes no selector.
        pointers = map(faiss.swig_ptr, (lists, distances, *found))
        self._index.search_preassigned_c(
            len(vectors), faiss.swig_ptr(vectors), count, *pointers, False, options
        )
        return found

    def write(self, path: Path) -> None:
        write_lists(self._index, path)

    def map(self, path: Path) -> None:
        """Nothing can be added until a `repack`."""
        map_lists(mapped := _trained_index(self._basis), path)
        self._take(mapped)

    def repack(self, room: float) -> None:
        copy_lists(self._index, packed := _trained_index(self._basis), room)
        self._take(packed)

    def _take(self, index: Any) -> None:
        lengths = lengths_of(index.invlists)
        self._is_crowded = lengths > CROWDED[self._basis] * max(lengths.mean(), LEAST_MEAN)
        self._index = index


def _selector(runs: Sequence[range]) -> faiss.IDSelector:
    if len(runs) > 1:
        return faiss.IDSelectorOr(_selector(runs[: len(runs) // 2]), _selector(runs[len(runs) // 2 :]))
    return faiss.IDSelectorRange(runs[0].start, runs[0].stop) if runs else faiss.IDSelectorRange(0, 0)


def nearest_lists(codebook: Array, vectors: Array, count: int) -> tuple[Array, Array]:
    """What FAISS's quantiser gives, in a third of its time: numpy sorts short rows with vector code."""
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

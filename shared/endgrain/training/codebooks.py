"""Fits the search index's codebooks."""

from pathlib import Path

import faiss
import numpy as np
from safetensors.numpy import save_file

from endgrain.domain import Basis
from endgrain.matching.index import LISTS, empty_index
from endgrain.matching.template import Template


def train_codebooks(templates: list[Template], out: Path) -> None:
    arrays = {}
    for basis in Basis:
        vectors = np.concatenate([template.vectors[basis] for template in templates])
        index = empty_index(vectors.shape[1])
        index.train(vectors)
        arrays[f"{basis}.centres"] = index.quantizer.reconstruct_n(0, LISTS).astype(np.float16)
        arrays[f"{basis}.codes"] = faiss.vector_to_array(index.pq.centroids)
    save_file(arrays, out)

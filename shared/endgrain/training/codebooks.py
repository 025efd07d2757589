"""Fits the search index's codebooks."""

from pathlib import Path

import faiss
import numpy as np
import torch
from safetensors.numpy import save_file

from endgrain.domain import Basis
from endgrain.matching.index import LISTS, empty_index
from endgrain.matching.template import Features
from endgrain.vision import runtime
from endgrain.vision.describers import Describers
from endgrain.vision.keypoints import Keypoints


@torch.inference_mode()
def train_codebooks(describers: Describers, examples: dict[Basis, list[Keypoints]], out: Path) -> None:
    arrays = {}
    for basis, faces in examples.items():
        vectors = []
        for found in faces:
            described = describers(basis, torch.from_numpy(found.samples).to(runtime.device())).cpu().numpy()
            vectors.append(Features(found.places, found.levels, described).vectors(basis))
        index = empty_index(vectors[0].shape[1])
        index.cp.min_points_per_centroid = 1
        index.train(np.concatenate(vectors))
        arrays[f"{basis}.centres"] = index.quantizer.reconstruct_n(0, LISTS).astype(np.float16)
        arrays[f"{basis}.codes"] = faiss.vector_to_array(index.pq.centroids)
    save_file(arrays, out)

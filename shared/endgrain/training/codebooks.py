"""Fits the search index's codebooks."""

from pathlib import Path

import faiss
import numpy as np
import torch
from safetensors.numpy import save_file

from endgrain.basics.domain import Basis
from endgrain.matching.neighbours import empty_index, quantisers
from endgrain.vision import runtime
from endgrain.vision.keypoints import Keypoints
from endgrain.vision.networks.describers import Describers
from endgrain.vision.template import Features


@torch.inference_mode()
def train_codebooks(describers: Describers, examples: dict[Basis, list[Keypoints]], out: Path) -> None:
    arrays = {}
    for basis, faces in examples.items():
        vectors = []
        for found in faces:
            described = describers(torch.from_numpy(found.samples).to(runtime.device()), basis).cpu().numpy()
            vectors.append(Features(found.places, found.levels, described).vectors(basis))
        index = empty_index()
        index.train(np.concatenate(vectors))
        for part, quantiser in quantisers(index).items():
            arrays[f"{basis}.{part}"] = faiss.vector_to_array(quantiser.centroids)
    save_file(arrays, out)

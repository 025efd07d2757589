"""Fits an embedder's whitening to the logs that it learned from."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.linalg import eigh

from endgrain.basics.arrays import Array
from endgrain.paper.embedder import Embedder, Whitening
from endgrain.training.embedder import EndView, by_end
from endgrain.vision import runtime

RIDGE = 1e-3
"""Of the mean variance. It keeps a value that hardly varies from being magnified."""
MOST_ENDS, MOST_VIEWS = 250, 12
"""Of each set, and of each end. More take longer, and change the fit little."""


def whitened(embedder: Embedder, sets: Sequence[Sequence[EndView]]) -> Embedder:
    ends = [end[:MOST_VIEWS] for views in sets for end in _spread(by_end(views))]
    with runtime.mixed_precision():
        embeddings = embedder.mean_over_turns([view.pixels for end in ends for view in end]).numpy()
    numbers = np.repeat(np.arange(len(ends)), [len(end) for end in ends])
    return Embedder(embedder.network, embedder.side, fit_whitening(embeddings, numbers))


def _spread(ends: list[list[EndView]]) -> list[list[EndView]]:
    return ends[:: -(-len(ends) // MOST_ENDS)]


def fit_whitening(embeddings: Array, ends: Array) -> Whitening:
    """Makes the spread between views of one end round, so that what changes in a log counts for little."""
    embeddings = embeddings.astype(np.float64)
    means = np.stack([embeddings[ends == end].mean(axis=0) for end in range(ends.max() + 1)])
    within, overall = np.cov(embeddings - means[ends], rowvar=False), np.cov(embeddings, rowvar=False)
    ridge = (RIDGE * within.diagonal().mean() + 1e-12) * np.eye(len(within))
    _, axes = eigh(overall + ridge, within + ridge)
    return Whitening(torch.tensor(embeddings.mean(axis=0)), torch.tensor(axes / np.abs(axes).max()))

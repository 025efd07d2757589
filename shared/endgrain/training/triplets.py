"""The paper's triplet loss."""

import torch
from torch import Tensor

MARGIN = 1.0


def triplet_loss(embeddings: Tensor, ends: Tensor, logs: Tensor) -> Tensor:
    """The mean over the batch's triplets that violate the margin, by squared Euclidean distance.

    A positive shows the anchor's end, and a negative another log: a log's other end is neither.
    """
    distances = (embeddings[:, None] - embeddings).square().sum(dim=2)
    same_end = (ends[:, None] == ends) & ~torch.eye(len(ends), dtype=torch.bool, device=ends.device)
    anchors, positives = same_end.nonzero(as_tuple=True)
    losses = distances[anchors, positives, None] - distances[anchors] + MARGIN
    violating = (logs[anchors, None] != logs) & (losses > 0)
    return (losses * violating).sum() / violating.sum().clamp(min=1)

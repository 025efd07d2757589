"""The distance up to which an embedder takes two faces for one end."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_curve

from endgrain.paper.embedder import Embedder
from endgrain.training.embedder import EndView, by_end

MOST_ENDS, MOST_VIEWS = 100, 4
"""Of each set, and of each end."""


def equal_error_distance(embedder: Embedder, sets: Sequence[Sequence[EndView]]) -> float:
    """Squared. Pairs are drawn within each set, since logs of different kinds are too easily told apart."""
    distances, genuine = [], []
    for own in filter(None, sets):
        views = [view for end in by_end(own)[:MOST_ENDS] for view in end[:MOST_VIEWS]]
        first, second = np.triu_indices(len(views), 1)
        logs, ends = np.array([(view.log, view.end) for view in views]).T
        same_log = logs[first] == logs[second]
        scored = ~same_log | (ends[first] == ends[second])
        distances.append(pdist(embedder.embed([view.pixels for view in views]), "sqeuclidean")[scored])
        genuine.append(same_log[scored])
    wrong, right, nearness = roc_curve(np.concatenate(genuine), -np.concatenate(distances))
    return -float(nearness[np.argmax(wrong >= 1 - right)])

"""What every gate does."""

from abc import ABC, abstractmethod

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.examples import Examples


class Gate(ABC):
    """Fitted on the features of known leaves alone, quickly and always with the same result."""

    @abstractmethod
    def __init__(self, examples: Examples) -> None: ...

    @abstractmethod
    def evidence(self, features: Array) -> Array:
        """(leaves, species). The highest of a row names the leaf, which is known if that is at least 0."""


def ranked_by(preferences: Array, scores: Array) -> Array:
    """Evidence whose best is each leaf's score, at the species that a separate classifier prefers."""
    return np.asarray(scores[:, None] + preferences - preferences.max(axis=1, keepdims=True))

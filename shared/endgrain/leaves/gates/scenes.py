"""A whole picture is known when it is nearer to a species' mean than pictures of other species come."""

import numpy as np
from sklearn.preprocessing import normalize

from endgrain.basics.arrays import Array
from endgrain.leaves.gates.strangers import ODDS_PER_SCORE

WEIGHTS = {"likeness": 11.4, "strangeness": -6.4, "crowding": -1.2, "constant": -2.8}
"""They give the log odds of a right name. `benchmarks/leaves_scenery.py` fits them."""
CAUTION = 0.5
"""The log odds from which a picture is named. Set by hand."""
NEAREST = slice(-5, -1)
"""The strangers that count. The very nearest may be of the same species."""


class SceneGate:
    def __init__(self, by_species: list[Array], strangers: Array) -> None:
        self._means = normalize([photos.mean(axis=0) for photos in by_species])
        self._strangers = strangers

    def evidence(self, scenes: Array) -> Array:
        """(photos, species)"""
        odds = sum(WEIGHTS[name] * term for name, term in self.terms(scenes).items())
        return np.asarray((odds - CAUTION) / ODDS_PER_SCORE)

    def terms(self, scenes: Array) -> dict[str, Array]:
        likeness = scenes @ self._means.T
        ones = np.ones_like(likeness)
        return {
            "likeness": likeness,
            "strangeness": self._nearness(scenes)[:, None] * ones,
            "crowding": self._nearness(self._means) * ones,
            "constant": ones,
        }

    def _nearness(self, points: Array) -> Array:
        return np.asarray(np.sort(points @ self._strangers.T)[:, NEAREST].mean(axis=1))

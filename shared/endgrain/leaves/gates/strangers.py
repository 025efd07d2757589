"""The residual gate for the backbones with a learnt metric, which also knows what other species look like.

A maple has no near neighbour among them and may vary a good deal. An elm has many, and may not.
"""

from typing import ClassVar

import numpy as np
from scipy.linalg import solve
from sklearn.preprocessing import normalize

from endgrain.basics.arrays import Array
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import ranked_by
from endgrain.leaves.gates.residual import POOLING, Residual
from endgrain.leaves.metric import WIDTH, shipped_metric

ODDS_PER_SCORE = 8
"""It gives a usual leaf about the score that it has under the other backbones."""
MOST_MISFIT = 1.6
"""However much room a species has. Its own leaves stay below this 99 times in 100, even in scenes."""
NEAREST = 4
MOST_ROOM, MOST_LOOSENESS, MOST_PHOTOS = 2.5, 0.4, 60
"""The weights are not trusted beyond what they were fitted on."""
SPREADS, UNSTEADINESS = (-0.25, 0.05), (0.055, 0.085)
"""Scans lie below the first of each pair, and photos by a hand-held phone near the second or above it."""
SPREAD_VALUES = 5 * WIDTH
"""The spread is that of DINOv2-small's parts, which come first."""
KERNEL, RIDGE = 0.5, 0.003


class ResidualAmongStrangers(Residual):
    weights: ClassVar[dict[str, float]] = {
        "misfit": -4.8,
        "vote": 8.5,
        "room": 6.4,
        "looseness": 1.5,
        "variety": 6.4,
        "plenty": -2.0,
        "constant": -14.0,
    }
    """They give the log odds of a right name."""
    caution: ClassVar = 0.9
    """The log odds from which a leaf is named."""

    @staticmethod
    def strangers() -> Array:
        return shipped_metric().strangers

    def __init__(self, examples: Examples) -> None:
        super().__init__(examples)
        strangers, self._width = self.strangers(), sum(examples.parts)
        misfits = self._misfits(np.split(strangers, self._ends[:-1], axis=1))
        self._room = np.minimum(np.sort(misfits, axis=0)[:NEAREST].mean(axis=0) - self._usual, MOST_ROOM)
        self._looseness = (self._usual - self._usual.mean()) / (1 - POOLING)
        self._variety, species = _variety(examples[examples.is_photo]), range(len(self._usual))
        photos_each = min(examples.is_photo.sum() / len(species), MOST_PHOTOS)
        self._plenty = (1 - self._variety) * photos_each / MOST_PHOTOS
        self._voters = normalize(np.r_[examples.features[:, : self._width], strangers].astype(np.float64))
        wanted = np.r_[examples.labels, np.full(len(strangers), -1)][:, None] == species
        likeness = self._likeness(self._voters) + RIDGE * np.eye(len(wanted))
        self._ballots = solve(likeness, wanted.astype(np.float64), assume_a="pos")

    def evidence(self, features: Array) -> Array:
        preferences, terms = self.terms(features)
        odds = sum(weight * terms[name] for name, weight in self.weights.items())
        scores = np.minimum((odds - self.caution) / ODDS_PER_SCORE, MOST_MISFIT - terms["misfit"])
        return ranked_by(preferences, scores)

    def terms(self, features: Array) -> tuple[Array, dict[str, Array]]:
        """(leaves, species) preferences, and what is weighed for the species that each leaf prefers."""
        *parts, softness = np.split(features, self._ends, axis=1)
        excess, allowance = self._misfits(parts) - self._usual, self._allowance(softness)
        votes = self._likeness(normalize(features[:, : self._width])) @ self._ballots
        preferences = 2 * votes - excess - 0.2 * self._looseness
        chosen, leaves, ones = preferences.argmax(axis=1), np.arange(len(features)), np.ones(len(features))
        return preferences, {
            "misfit": excess[leaves, chosen] - allowance,
            "vote": votes[leaves, chosen],  # 1 among the species' leaves, and 0 among all others
            "room": self._room[chosen],  # up to the nearest strangers
            "looseness": self._looseness[chosen].clip(-MOST_LOOSENESS, MOST_LOOSENESS),
            "variety": self._variety * ones,
            "plenty": self._plenty * ones,  # many even photos show nearly all that is to come
            "constant": ones,
        }

    def _likeness(self, points: Array) -> Array:
        return np.asarray(np.exp(KERNEL * (points @ self._voters.T - 1)))


def _variety(photos: Examples) -> float:
    """From 0 to 1. Photos that vary in their leaves or their sharpness foretell later ones that stray."""
    width = sum(photos.parts)
    species = [photos.features[photos.labels == label] for label in np.unique(photos.labels)]
    spread = np.mean([_spread(own[:, :SPREAD_VALUES]) for own in species])
    unsteadiness = np.mean([own[:, width:].std(axis=0) for own in species])
    return float(max(np.interp(spread, SPREADS, (0, 1)), np.interp(unsteadiness, UNSTEADINESS, (0, 1))))


def _spread(rows: Array) -> float:
    """The logarithm of a usual leaf's squared distance from the mean."""
    distances = ((rows - rows.mean(axis=0)) ** 2).sum(axis=1)
    return float(np.log(np.median(distances) * len(rows) / (len(rows) - 1) + 1e-9))

"""A leaf is known when a blend of one species' leaves rebuilds it about as well as it rebuilds its own."""

import numpy as np
from scipy.optimize import nnls

from endgrain.basics.arrays import Array
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates.base import Gate
from endgrain.leaves.gates.blend import Blend

RIVAL = 0.2
"""How much it counts that the second species fits badly."""
POOLING = 0.3
"""How far a species' usual misfit moves to the mean of all, so that a varied one is no catch-all."""
MARGIN = 0.45
"""The threshold is this far below the median score of the held-out training leaves."""
MOST_REFUSED = 0.15
"""It is lower still if more than this share of them would be refused."""
SHARP = 0.75
"""The share of training photos that is sharp enough to need no allowance."""


class Residual(Gate):
    def __init__(self, examples: Examples) -> None:
        self._ends = np.cumsum(examples.parts)
        species = [examples.labels == label for label in range(examples.labels.max() + 1)]
        *parts, softness = np.split(examples.features, self._ends, axis=1)
        self._blends = [[Blend(part[own], examples.leaves[own]) for part in parts] for own in species]
        misfits, is_photo = self._misfits(parts), examples.is_photo
        for label, own in enumerate(species):
            misfits[own, label] = np.mean([blend.held_out for blend in self._blends[label]], axis=0)
        usual = np.array([np.median(misfits[own & is_photo, n]) for n, own in enumerate(species)])
        self._usual = usual + POOLING * (usual.mean() - usual)
        self._allowance = _Allowance(examples, softness, misfits[np.arange(len(misfits)), examples.labels])
        scores = self._scores(misfits, softness)[is_photo].max(axis=1)
        self._threshold = min(np.quantile(scores, MOST_REFUSED), np.median(scores) - MARGIN)

    def evidence(self, features: Array) -> Array:
        *parts, softness = np.split(features, self._ends, axis=1)
        return np.asarray(self._scores(self._misfits(parts), softness) - self._threshold)

    def _misfits(self, parts: list[Array]) -> Array:
        misfits = [list(map(Blend.misfits, blends, parts)) for blends in self._blends]
        return np.asarray(np.mean(misfits, axis=1).T)

    def _scores(self, misfits: Array, softness: Array) -> Array:
        excess = misfits - self._usual - self._allowance(softness)[:, None]
        return np.asarray(RIVAL * np.sort(excess, axis=1)[:, :2].max(axis=1, keepdims=True) - excess)


class _Allowance:
    """The misfit that softness alone explains, as the poorer copies show, and never more than theirs."""

    def __init__(self, examples: Examples, softness: Array, misfits: Array) -> None:
        copies, originals = ~examples.is_photo, examples.originals
        self._sharp = np.quantile(softness[~copies], SHARP, axis=0)
        self._rates, self._most = np.zeros(softness.shape[1]), 0.0
        if softness[copies].size:
            harm = (misfits - misfits[originals])[copies]
            self._rates = nnls((softness - softness[originals])[copies], harm)[0]
            self._most = max(0.0, np.quantile(harm, 0.9))

    def __call__(self, softness: Array) -> Array:
        return np.asarray(np.minimum((softness - self._sharp).clip(0) @ self._rates, self._most))

"""A leaf is known when one species' leaves can be blended to rebuild it, and no other's can."""

import numpy as np

from endgrain.arrays import Array
from endgrain.leaves.gates.base import Gate

RIDGE = 0.1
RIVAL = 0.4


class Residual(Gate):
    def __init__(self, features: Array, labels: Array) -> None:
        self._species = [_Blend(features[labels == label]) for label in range(labels.max() + 1)]
        misfits = self._misfits(features)
        for label, species in enumerate(self._species):
            misfits[labels == label, label] = species.own_misfits
        self._threshold = np.quantile(_contrasted(misfits).max(axis=1), 0.03)

    def evidence(self, features: Array) -> Array:
        return np.asarray(_contrasted(self._misfits(features)) - self._threshold)

    def _misfits(self, features: Array) -> Array:
        return np.stack([species.misfits(features) for species in self._species], axis=1)


def _contrasted(misfits: Array) -> Array:
    return np.asarray(RIVAL * np.sort(misfits, axis=1)[:, 1:2] - misfits)


class _Blend:
    """Ridge regression of a leaf on the leaves of one species, with weights that sum to 1."""

    def __init__(self, leaves: Array) -> None:
        count = len(leaves)
        self._mean = leaves.mean(axis=0, dtype=np.float64)
        self._leaves = leaves - self._mean
        gram = self._leaves @ self._leaves.T
        ridge = RIDGE * np.trace(gram) / (count - 1) + 1e-9
        self._inverse = np.linalg.inv(gram + ridge * np.eye(count))
        constrained = self._inverse - 1 / (count * ridge)
        left_out = _log_energy(constrained @ self._leaves / np.diag(constrained)[:, None])
        self._usual = np.median(left_out)
        self.own_misfits = left_out - self._usual

    def misfits(self, features: Array) -> Array:
        centred = features - self._mean
        return np.asarray(
            _log_energy(centred - centred @ self._leaves.T @ self._inverse @ self._leaves) - self._usual
        )


def _log_energy(residuals: Array) -> Array:
    return np.asarray(np.log((residuals**2).sum(axis=1) + 1e-9))

"""How badly a leaf is rebuilt by a blend of one species' leaves."""

import numpy as np

from endgrain.basics.arrays import Array

RIDGE = 0.2


class Blend:
    """Ridge regression with weights that sum to 1. A misfit is a log squared residual."""

    def __init__(self, rows: Array, leaves: Array) -> None:
        count = len(rows)
        self._mean = rows.mean(axis=0, dtype=np.float64)
        self._rows = rows - self._mean
        gram = self._rows @ self._rows.T
        ridge = RIDGE * np.trace(gram) / (count - 1) + 1e-9
        self._inverse = np.linalg.inv(gram + ridge * np.eye(count))
        # Leaving out all of a leaf's rows has a closed form in the inverse under the sum's constraint.
        constrained = self._inverse - 1 / (count * ridge)
        same_leaf = leaves[:, None] == leaves
        self.held_out = _misfit(np.linalg.solve(constrained * same_leaf, constrained) @ self._rows)

    def misfits(self, features: Array) -> Array:
        centred = features - self._mean
        return _misfit(centred - centred @ self._rows.T @ self._inverse @ self._rows)


def _misfit(residuals: Array) -> Array:
    return np.asarray(np.log(np.einsum("ij,ij->i", residuals, residuals) + 1e-9))

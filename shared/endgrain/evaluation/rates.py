"""Error rates, and how far they can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from endgrain.basics.arrays import Array


@dataclass(frozen=True)
class Rate:
    value: float
    of: int
    low: float
    high: float
    """The 95% Clopper-Pearson interval, which takes the cases as independent."""

    @classmethod
    def among(cls, count: float, of: int) -> "Rate | None":
        if not of:
            return None
        low = stats.beta.ppf(0.025, count, of - count + 1) if count > 0 else 0
        high = stats.beta.ppf(0.975, count + 1, of - count) if count < of else 1
        return cls(count / of, of, float(low), float(high))

    def __str__(self) -> str:
        return f"{self.value:.2%} ({self.low:.1%} to {self.high:.1%})"


def error_curve(genuine: Array, impostor: Array) -> tuple[Array, Array]:
    """The false match rate, falling, and the false non-match rate, rising, over every threshold."""
    thresholds: Array = np.r_[np.unique(np.r_[genuine, impostor]), np.inf]
    accepted = 1 - np.searchsorted(np.sort(impostor), thresholds) / len(impostor)
    return accepted, np.searchsorted(np.sort(genuine), thresholds) / len(genuine)


def equal_error_rate(genuine: Array, impostor: Array) -> Rate | None:
    """Where the two rates cross. Its interval rests on the smaller of the two sets."""
    if not len(genuine) or not len(impostor):
        return None
    accepted, rejected = error_curve(genuine, impostor)
    cases = min(len(genuine), len(impostor))
    return Rate.among(float(np.interp(0, rejected - accepted, rejected)) * cases, cases)

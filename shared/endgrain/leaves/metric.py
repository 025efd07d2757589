"""What separates species, and what other species look like, as learnt from leaves that no user has taught."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from endgrain.basics.arrays import Array
from endgrain.leaves import weights

WIDTH = 128


@dataclass(frozen=True)
class Metric:
    centres: Array
    """(parts, values)."""
    filters: Array
    """(parts, values, WIDTH). They keep what differs between species, and damp what varies within one."""
    strangers: Array
    """(leaves, parts * WIDTH): one leaf of each of many species."""

    def apply(self, described: Array) -> Array:
        return np.asarray(((described - self.centres)[:, None] @ self.filters).ravel())


def shipped_metric() -> Metric:
    """For DINOv2-small."""
    return _read(weights.METRIC)


def large_metric() -> Metric:
    """For DINOv2-base. It has the same strangers, in the same order."""
    return _read(weights.LARGE_METRIC)


@cache
def _read(path: Path) -> Metric:
    return Metric(**{name: array.astype(np.float32) for name, array in load_file(path).items()})

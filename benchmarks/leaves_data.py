"""The leaves of a benchmark, with the slow part kept between runs."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from leaves_restage import restaged

from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.collection import Skipped, Specimen
from endgrain.leaves.cutout import NoLeaf

Result = TypeVar("Result")


def distinct_photos(folder: Path) -> list[Path]:
    """Of identical files, only the first."""
    first: dict[bytes, Path] = {}
    for path in sorted(folder.glob("*/*.jpg")):
        first.setdefault(path.read_bytes(), path)
    return list(first.values())


def cached(path: Path, compute: Callable[[], Result]) -> Result:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    result: Result = pickle.loads(path.read_bytes())
    return result


def restaged_leaf(path: Path, number: int, backbone: Backbone, harsh: bool) -> Specimen | Skipped:
    photo = restaged(path.read_bytes(), np.random.default_rng([number, harsh]), harsh)
    try:
        return Specimen(path.parent.name, path.name, backbone.observe(photo))
    except NoLeaf as error:
        return Skipped(path.parent.name, path.name, str(error))

"""Trains the networks that make templates: the describers and the pith finder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.training.describers import arc_pairs, spot_pairs, train_describers
from endgrain.training.loop import OnProgress
from endgrain.training.pith import Example, pith_examples, train_pith
from endgrain.training.views import Views
from endgrain.vision import weights
from endgrain.vision.template import BASES


def train_matcher(
    all_views: Iterable[Views], out: Path, steps: int, seed: int, on_progress: OnProgress
) -> None:
    """Takes `steps` for the describers, and as many again for the pith finder."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    piths: list[Example] = []
    pairs: dict[Basis, list[Array]] = {basis: [] for basis in BASES}
    for views in all_views:
        piths += pith_examples(views)
        pairs[Basis.SURFACE].append(spot_pairs(views))
        if views.trimmed:
            pairs[Basis.RINGS].append(arc_pairs(rng, views))
    stacked = {basis: np.concatenate(pairs.pop(basis)) for basis in BASES}
    train_describers(stacked, out / weights.DESCRIBERS, steps, rng, on_progress)
    train_pith(piths, out / weights.PITH, steps, rng, on_progress)

"""Trains all that makes and searches templates: the describers, their codebooks and the pith finder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.training.codebooks import train_codebooks
from endgrain.training.describers import arc_pairs, spot_pairs, train_describers
from endgrain.training.loop import OnProgress
from endgrain.training.pith import Example, pith_examples, train_pith
from endgrain.training.views import Views
from endgrain.vision import weights
from endgrain.vision.keypoints import Keypoints, arcs, spots
from endgrain.vision.rings import unwrap
from endgrain.vision.template import BASES

CODEBOOK_FACES = 100


def train_matcher(
    all_views: Iterable[Views], out: Path, steps: int, seed: int, on_progress: OnProgress
) -> None:
    """Takes `steps` for the describers, and as many again for the pith finder."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    piths: list[Example] = []
    pairs: dict[Basis, list[Array]] = {basis: [] for basis in BASES}
    keypoints: dict[Basis, list[Keypoints]] = {basis: [] for basis in BASES}
    for views in all_views:
        piths += pith_examples(views)
        pairs[Basis.SURFACE].append(spot_pairs(views))
        if views.trimmed:
            pairs[Basis.RINGS].append(arc_pairs(rng, views))
        if len(keypoints[Basis.SURFACE]) < CODEBOOK_FACES:
            keypoints[Basis.SURFACE].append(spots(views.fresh.texture))
        if len(keypoints[Basis.RINGS]) < CODEBOOK_FACES and views.fresh.pith is not None:
            keypoints[Basis.RINGS].append(arcs(unwrap(views.fresh.texture, views.fresh.pith)))
    stacked = {basis: np.concatenate(pairs.pop(basis)) for basis in BASES}
    describers = train_describers(stacked, out / weights.DESCRIBERS, steps, rng, on_progress)
    train_codebooks(describers, keypoints, out / weights.CODEBOOKS)
    train_pith(piths, out / weights.PITH, steps, rng, on_progress)

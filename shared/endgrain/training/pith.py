"""Trains the pith finder."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from endgrain.basics.arrays import Array
from endgrain.training.fitting import fit, save_weights
from endgrain.training.loop import OnProgress
from endgrain.training.views import Views
from endgrain.vision import runtime
from endgrain.vision.networks.pith_net import PithNet
from endgrain.vision.pith import STRIDE, pith_view

BATCH = 16
CROP = 176
LEVELS_PER_UNIT = 40

Example = tuple[Array, Array]


def pith_examples(views: Views) -> list[Example]:
    """int8 views, each with its pith in its own pixels."""
    known = [view for view in (views.fresh, views.weathered, views.trimmed) if view]
    return [
        ((LEVELS_PER_UNIT * pith_view(view.texture)).round().astype(np.int8), view.pith / 2)
        for view in known
        if view.pith is not None
    ]


def train_pith(
    examples: list[Example], out: Path, steps: int, rng: Generator, on_progress: OnProgress
) -> None:
    network = runtime.placed(PithNet())
    cells = (torch.arange(CROP // STRIDE, device=runtime.device()) + 0.5) * STRIDE

    def loss_of_batch() -> Tensor:
        batch = [_jittered(rng, *examples[number]) for number in rng.integers(len(examples), size=BATCH)]
        views, piths = (
            torch.from_numpy(np.stack(column)).to(runtime.device()) for column in zip(*batch, strict=True)
        )
        across, down = (-((cells - piths[:, axis, None]) / 2.2).square() / 2 for axis in (0, 1))
        wanted = (down[:, :, None] + across[:, None, :]).flatten(1).softmax(1)
        return F.cross_entropy(network(views.permute(0, 3, 1, 2)).flatten(1), wanted)

    fit(network, loss_of_batch, steps, 6e-3, on_progress)
    save_weights(network, out)


def _jittered(rng: Generator, view: Array, pith: Array) -> Example:
    linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), np.exp(rng.uniform(-0.3, 0.3)))[:, :2]
    linear = linear * np.exp(rng.normal(0, 0.06, 2)) * (rng.choice([-1, 1]), 1)
    target = CROP * rng.uniform(0.15, 0.85, 2)
    shift = target - linear @ pith + linear @ (0.5, 0.5) - 0.5
    moved = cv2.warpAffine(view.astype(np.float32), np.c_[linear, shift], (CROP, CROP))
    gains = np.array([rng.uniform(0.9, 1.3), rng.uniform(0.3, 1.5)]) / LEVELS_PER_UNIT
    return moved * gains.astype(np.float32), target.astype(np.float32)

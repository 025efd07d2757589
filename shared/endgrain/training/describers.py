"""Trains the keypoint describers."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional as F

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.training.fitting import fit, save_weights
from endgrain.training.loop import OnProgress
from endgrain.training.views import View, Views
from endgrain.vision import runtime
from endgrain.vision.keypoints import Keypoints, arcs, spots
from endgrain.vision.networks.describers import Describers
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.rings import REACH, SPOKES, STEPS, to_patch, unwrap

BATCH = 768
LEVELS_PER_UNIT = 40
TEMPERATURE = 0.07


def spot_pairs(views: Views) -> Array:
    """(N, 2, H, W) int8 samples of the spots that a fresh and a weathered view both found."""
    found, places = [], []
    for view in (views.fresh, views.weathered):
        keypoints = spots(view.texture)
        source = view.source_of(_xy(keypoints.places * RADIUS) + SIDE / 2)
        found.append(keypoints)
        places.append(np.c_[source / (1.6 + 1.2 * 2.0 ** keypoints.levels[:, None]), keypoints.levels * 9.0])
    return _paired(found, places)


def arc_pairs(rng: Generator, views: Views) -> Array:
    """The same for the arcs of two cuts, each unwrapped round a slightly wrong pith."""
    assert views.trimmed and views.fresh.pith is not None
    centre = complex(*views.fresh.source_of(views.fresh.pith[None])[0])

    def located(view: View) -> tuple[Keypoints, Array]:
        assert view.pith is not None
        pith = view.pith + rng.normal(0, rng.choice([1.5, 3, 8]), 2)
        keypoints = arcs(unwrap(view.texture, pith))
        spokes, steps = (
            np.angle(keypoints.places) * SPOKES / (2 * np.pi),
            np.abs(keypoints.places) * STEPS / REACH,
        )
        source = view.source_of(_xy(to_patch(pith, spokes, steps - 0.5))) @ (1, 1j) - centre
        return keypoints, np.c_[np.abs(source) / 2.8, _xy(np.exp(1j * np.angle(source))) / 0.085]

    ours, theirs = located(views.fresh if rng.random() < 0.7 else views.weathered), located(views.trimmed)
    return _paired([ours[0], theirs[0]], [ours[1], theirs[1]])


def train_describers(
    pairs: dict[Basis, Array], out: Path, steps: int, rng: Generator, on_progress: OnProgress
) -> None:
    network = runtime.placed(Describers())
    truth = torch.arange(BATCH, device=runtime.device())

    def loss_of(basis: Basis) -> Tensor:
        chosen = pairs[basis][rng.choice(len(pairs[basis]), BATCH, replace=False)]
        samples = torch.from_numpy(chosen).to(runtime.device()).float() / LEVELS_PER_UNIT
        # Turning both samples over alike makes a new pair, so that no face is learned by heart.
        samples = samples.flip([axis for axis in (2, 3) if rng.random() < 0.5])
        if basis is Basis.SURFACE and rng.random() < 0.5:
            samples = samples.transpose(2, 3)
        with runtime.mixed_precision():
            first, second = network(samples.flatten(0, 1), basis).unflatten(0, (BATCH, 2)).unbind(1)
        likeness = first.float() @ second.float().T / TEMPERATURE
        return F.cross_entropy(likeness, truth)

    fit(network, lambda: loss_of(Basis.SURFACE) + loss_of(Basis.RINGS), steps, 4e-3, on_progress)
    save_weights(network, out)


def _paired(found: list[Keypoints], places: list[Array]) -> Array:
    """Pairs the keypoints whose `places` are less than 1 apart."""
    distances, nearest = KDTree(places[1]).query(places[0])
    close = distances < 1
    samples = np.stack([found[0].samples[close], found[1].samples[nearest[close]]], axis=1)
    return np.asarray((LEVELS_PER_UNIT * samples).round(), np.int8)


def _xy(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])

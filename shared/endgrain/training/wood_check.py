"""Fits the last layer of the wood check."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from endgrain.basics.arrays import Array
from endgrain.simulate.noise import blend, smooth, tinted
from endgrain.training.annotations import CIRCLE
from endgrain.training.clutter import recolour
from endgrain.training.fitting import save_weights
from endgrain.training.scenes import SceneMaker
from endgrain.training.sources import read_rgb
from endgrain.vision import runtime
from endgrain.vision.networks.wood_net import WoodCheck
from endgrain.vision.outline import Outline, largest_outline
from endgrain.vision.quality import SMALLEST_WIDTH
from endgrain.vision.wood_check import views_of

BATCH = 12
STRENGTH = 0.02
"""The inverse of the penalty on the weights."""


def wood_views(scenes: SceneMaker, rng: Generator) -> Iterator[Array]:
    while True:
        pixels, labels, _ = scenes.make(rng)
        for number in rng.permutation(np.unique(labels)[1:])[:1]:
            outline = largest_outline(labels == number)
            if outline and outline.widths[0] >= SMALLEST_WIDTH:
                yield views_of(np.ascontiguousarray(pixels), outline)


def other_views(path: Path, rng: Generator, count: int) -> Iterator[Array]:
    """Of a photo that shows no wood."""
    photo = read_rgb(path, 512)
    size = np.array(photo.shape[1::-1])
    for _ in range(count):
        width = size.min() * rng.uniform(0.2, 1)
        pixels = cv2.GaussianBlur(photo[:, :: rng.choice([-1, 1])], (0, 0), rng.uniform(0.1, 1.2))
        outline = Outline(size / 2 + rng.uniform(-0.4, 0.4, 2) * (size - width) + width * CIRCLE)
        yield views_of(recolour(rng, pixels) if rng.random() < 0.6 else pixels, outline)


def blank_views(rng: Generator, count: int) -> Iterator[Array]:
    """Round things of wood's colour that are only mottled, with no rings, pith or saw marks."""
    shape = 384, 384
    for _ in range(count):
        cells = np.exp(rng.uniform(np.log((3, 15, 60)), np.log((12, 50, 300))))
        mottle = np.sum([rng.uniform(0.02, 0.1) * smooth(rng, shape, each) for each in cells], axis=0)
        warmth, outline = rng.uniform(0.3, 1.3), Outline(shape[0] * (0.5 + rng.uniform(0.5, 0.9) * CIRCLE))
        ball = tinted(rng.uniform(130, 225) * np.array([1, 1 - 0.2 * warmth, 1 - 0.43 * warmth]), mottle)
        mask = cv2.circle(
            np.zeros(shape, np.float32), (192, 192), round(outline.diameter / 2), 1, -1, cv2.LINE_AA
        )
        ground = np.full((*shape, 3), rng.choice([0, rng.uniform(0, 255)]), np.float32)
        yield views_of(cv2.convertScaleAbs(blend(ground, ball, mask)), outline)


@torch.inference_mode()
def features_of(views: Iterable[Array]) -> Array:
    network, views = _published(), iter(views)
    found = [np.zeros((0, network.last.in_features), np.float32)]
    while batch := list(islice(views, BATCH)):
        found.append(
            network.features(torch.from_numpy(np.stack(batch)).to(runtime.device())).float().cpu().numpy()
        )
    return np.concatenate(found)


def fit_last_layer(wood: Array, other: Array) -> LogisticRegression:
    is_wood = np.arange(len(wood) + len(other)) < len(wood)
    return LogisticRegression(C=STRENGTH, class_weight="balanced", max_iter=1000).fit(
        np.r_[wood, other], is_wood
    )


def save_wood_check(layer: LogisticRegression, path: Path) -> None:
    network = WoodCheck(published=True)
    network.last.load_state_dict(
        {"weight": torch.tensor(layer.coef_), "bias": torch.tensor(layer.intercept_)}
    )
    save_weights(network, path)


@cache
def _published() -> WoodCheck:
    return runtime.placed(WoodCheck(published=True).eval().to(runtime.precision()))

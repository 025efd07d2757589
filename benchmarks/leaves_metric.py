"""Learns a shipped metric from studio leaves, and from warped views of each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import typer
from leaves_data import cached, in_threads, studio_photos
from numpy.random import Generator
from safetensors.numpy import save_file

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves import weights
from endgrain.leaves.backbones.learnt import describe
from endgrain.leaves.backbones.two_views import describe_with_large
from endgrain.leaves.metric import WIDTH, Metric
from endgrain.leaves.plain import cut_from_surface
from endgrain.leaves.portrait import SIDE, Portrait, portray
from endgrain.leaves.subject import DECODED_SIDE
from endgrain.simulate.noise import shade, smooth


class Plan(NamedTuple):
    describe: Callable[[Portrait], Array]
    out: Path
    views: int
    shrinkage: float
    """Views are only warped copies, so their spread is mixed with so many times as much in all directions."""
    damping: float
    """A direction counts half when leaves vary along it this many times as much as along the average one."""


PLANS = {
    "small": Plan(describe, weights.METRIC, 16, 2, 2),
    "large": Plan(describe_with_large, weights.LARGE_METRIC, 8, 1, 4),
}


def warped(portrait: Portrait, rng: Generator) -> Portrait:
    """As another leaf of the tree might be: wider, bent, mirrored, and at times upside down or badly lit."""
    y, x = (np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5) / (SIDE / 2) - 1
    turn = rng.normal(0, 0.08) + np.pi * (rng.random() < 0.15)
    x, y = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    x = (
        rng.choice([-1, 1]) * x * np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.15) * y)
        + rng.normal(0, 0.07) * y**2
    )
    x, y = (
        ((axis + 0.03 * smooth(rng, x.shape, 3) + 1) * SIDE / 2 - 0.5).astype(np.float32) for axis in (x, y)
    )
    pixels = cv2.remap(portrait.pixels, x, y, cv2.INTER_CUBIC, borderValue=(255, 255, 255))
    opacity = cv2.remap(portrait.opacity, x, y, cv2.INTER_LINEAR)
    if rng.random() < 0.25:
        light = opacity * rng.uniform(0, 0.15) * smooth(rng, x.shape, rng.integers(2, 8))
        pixels = cv2.convertScaleAbs(
            cv2.GaussianBlur(shade(pixels.astype(np.float32), light), (0, 0), rng.uniform(0.2, 0.8))
        )
    return Portrait(pixels, opacity)


def views_of(plan: Plan, path: Path) -> Array:
    """(views, parts, values). The first is the leaf as it is."""
    portrait = portray(cut_from_surface(decode(path.read_bytes(), DECODED_SIDE).pixels, False).cutout)
    rng = np.random.default_rng(list(path.name.encode()))
    return np.stack(
        [*map(plan.describe, [portrait, *(warped(portrait, rng) for _ in range(plan.views - 1))])]
    )


def filter_for(views: Array, shrinkage: float, damping: float) -> Array:
    """From one part's (leaves, views, values) to (values, WIDTH)."""
    within = np.cov((views - views.mean(axis=1, keepdims=True)).reshape(-1, views.shape[2]).T)
    spread, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(spread + shrinkage * spread.mean())
    spread, axes = np.linalg.eigh(np.cov((views.reshape(-1, views.shape[2]) @ whitening).T))
    kept = (whitening @ axes * np.sqrt(spread.clip(0) / (spread + damping * spread.mean())))[:, -WIDTH:]
    return np.asarray(kept / np.sqrt((views[:, 0] @ kept).var(axis=0).sum()))


def learnt(views: Array, shrinkage: float, damping: float) -> Metric:
    filters = np.stack([filter_for(part, shrinkage, damping) for part in np.moveaxis(views, 2, 0)])
    metric = Metric(views[:, 0].mean(axis=0), filters, np.empty(0))
    return Metric(metric.centres, filters, np.stack([metric.apply(leaf[0]) for leaf in views]))


def main(data: Path, cache: Path, network: str = "large") -> None:
    plan, paths = PLANS[network], studio_photos(data)
    views = cached(cache / f"{network}.pickle", lambda: np.stack(in_threads(partial(views_of, plan), paths)))
    metric = learnt(views, plan.shrinkage, plan.damping)
    save_file(
        {name: np.ascontiguousarray(array, np.float16) for name, array in vars(metric).items()}, plan.out
    )


if __name__ == "__main__":
    typer.run(main)

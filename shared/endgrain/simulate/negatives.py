"""Pairs of different logs that have something striking in common. None may ever link."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate import marks
from endgrain.simulate.backdrops import bench, conveyor, forest_floor
from endgrain.simulate.camera import lens_dirt, photograph
from endgrain.simulate.chain import FRAME
from endgrain.simulate.cut import Cut, saw
from endgrain.simulate.tree import Stand, Tree

Pair = tuple[bytes, bytes]


def same_mark(make: Callable[[Generator], marks.Marking], rng: Generator, first: Cut, second: Cut) -> Pair:
    """The worst case: the mark also lies in the same place on both."""
    mark, seed = make(rng), rng.integers(2**32)
    return _apart(rng, *(mark.put_on(np.random.default_rng(seed), cut) for cut in (first, second)))


def same_camera(rng: Generator, first: Cut, second: Cut) -> Pair:
    backdrop, dirt = conveyor(rng, FRAME), lens_dirt(rng, FRAME)
    return photograph(rng, first, backdrop, 5, dirt), photograph(rng, second, backdrop, 5, dirt)


def same_outline(rng: Generator, first: Cut, second: Cut) -> Pair:
    """The second log's wood is stretched, along each radius, to the first one's outline."""
    height, width = first.mask.shape
    x, y = np.meshgrid(np.arange(width) - width / 2, np.arange(height) - height / 2)
    heading = (np.arctan2(y, x) * 180 / np.pi).astype(int) % 360
    stretch = (_reach(second) / _reach(first))[heading]
    source = (np.dstack([x, y]) * stretch[..., None] + np.array(second.mask.shape[::-1]) / 2).astype(
        np.float32
    )
    return _apart(rng, first, Cut(cv2.remap(second.pixels, source, None, cv2.INTER_LINEAR), first.mask))


def same_ring_series(rng: Generator, *_: Cut) -> Pair:
    stand = Stand.random(rng, individuality=0)
    return _apart(rng, saw(rng, Tree(rng, stand)), saw(rng, Tree(rng, stand)))


def planed_stand(rng: Generator, *_: Cut) -> Pair:
    """Plantation pine of one age: a few bold rings, and no surface to tell the discs apart."""
    stand = Stand.random(rng, individuality=0.08, age=int(rng.integers(14, 26)))
    first, second = (saw(rng, Tree(rng, stand), planed=True) for _ in "ab")
    return photograph(rng, first, bench(rng, FRAME), 5), photograph(rng, second, bench(rng, FRAME), 5)


HARD_NEGATIVES: dict[str, Callable[[Generator, Cut, Cut], Pair]] = {
    "label": partial(same_mark, marks.label),
    "stamp": partial(same_mark, marks.stamp),
    "paint": partial(same_mark, marks.paint),
    "camera": same_camera,
    "outline": same_outline,
    "ring_series": same_ring_series,
    "planed_stand": planed_stand,
}


def _apart(rng: Generator, first: Cut, second: Cut) -> Pair:
    return photograph(rng, first, forest_floor(rng, FRAME)), photograph(rng, second, conveyor(rng, FRAME))


def _reach(cut: Cut) -> Array:
    """The distance from the picture's middle to the outline, for each degree."""
    side = max(cut.mask.shape)
    middle = (cut.mask.shape[1] / 2, cut.mask.shape[0] / 2)
    polar = cv2.warpPolar(cut.mask, (side, 360), middle, side, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS)
    return np.asarray(cv2.blur(polar.sum(axis=1), (1, 5)).ravel())

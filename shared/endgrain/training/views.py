"""Several looks at one face, with the true place of every pixel, to learn what lasts between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.camera import Pose, homography
from endgrain.simulate.cut import Cut, saw, surface
from endgrain.simulate.marks import MARKS
from endgrain.simulate.noise import around, shade, smooth
from endgrain.simulate.tree import Tree
from endgrain.simulate.trim import trim
from endgrain.simulate.weather import season, weather
from endgrain.training.annotations import read_annotations
from endgrain.training.clutter import cut_out
from endgrain.training.sources import read_cutouts
from endgrain.vision.outline import Outline
from endgrain.vision.patch import RADIUS, SIDE, Patch
from endgrain.vision.texture import Texture, resized, texture

FACE_SIDE = 680


@dataclass(frozen=True)
class View:
    patch: Patch
    source: Array
    """(SIDE, SIDE, 2): where in the cut each patch pixel came from."""
    pith: Array | None

    @cached_property
    def texture(self) -> Texture:
        return texture(self.patch)

    def source_of(self, points: Array) -> Array:
        columns, rows = np.clip(points, 0, SIDE - 1).astype(int).T
        return np.asarray(self.source[rows, columns])


@dataclass(frozen=True)
class Views:
    face: int
    """Alike for all the views that may show one end."""
    fresh: View
    weathered: View
    hidden: View
    """Weathered too, with up to 55% behind a neighbour or under snow."""
    trimmed: View | None
    """Only where the pith is known."""


def make_views(data: Path, count: int, rng: Generator) -> Iterator[Views]:
    """Two thirds are of real faces, and the rest of simulated ones."""
    real = read_cutouts(data / "logs" / "faces" / "train", FACE_SIDE)
    close_ups = data / "logs" / "oak" / "forest"
    oak = [photo.read(1000) for photo in read_annotations(close_ups, sorted(close_ups.iterdir()))]
    first_oak = len(real)  # its ends have several photos each
    real += [cut_out(photo, FACE_SIDE) for photo in oak]
    with_pith = [face for face, cut in enumerate(real) if cut.pith is not None]
    for number in range(count):
        simulated = number % 3 == 2
        planed = number % 12 == 2
        face = len(real) + number if simulated else int(rng.choice([*range(len(real)), *with_pith]))
        cut = saw(rng, Tree(rng), 0, FACE_SIDE, planed) if simulated else real[face]
        cut = cut.mirrored() if rng.random() < 0.5 else cut
        aged = weather(rng, cut, rng.uniform(0.5, 1.5))
        aged = replace(aged, pixels=shade(aged.pixels, rng.uniform(0, 0.9) * surface(rng, cut.mask.shape)))
        if rng.random() < 0.2:
            aged = MARKS[rng.integers(len(MARKS))](rng).put_on(rng, aged)
        trimmed = None
        if cut.pith is not None:
            degrees = rng.uniform(1, 2.5) if simulated else rng.uniform(2, 6)
            new = trim(rng, cut, degrees, donor=real[rng.integers(len(real))])
            trimmed = _view(rng, season(rng, new) if rng.random() < 0.4 else new, bend=rng.uniform(1, 4.5))
        hidden = _view(rng, _partly_hidden(rng, aged))
        face = face if simulated else min(face, first_oak)
        yield Views(face, _view(rng, cut), _view(rng, aged, trying=True), hidden, trimmed)


def _partly_hidden(rng: Generator, cut: Cut) -> Cut:
    rows, columns = np.indices(cut.mask.shape) / len(cut.mask)
    heading = rng.uniform(0, 2 * np.pi)
    depth = columns * np.cos(heading) + rows * np.sin(heading)
    depth += 0.25 * rng.random() ** 2 * smooth(rng, cut.mask.shape, 8)  # snow has a ragged edge
    shows = depth < np.quantile(depth[cut.mask > 0.5], rng.uniform(0.45, 0.75))
    return replace(cut, mask=cut.mask * shows)


def _view(rng: Generator, cut: Cut, bend: float = 0, trying: bool = False) -> View:
    """The patch from a tilted camera and an imperfect outline, with the wood bent by `bend` pixels.

    A `trying` view may be from far away, or squared up as badly as a half-hidden face is.
    """
    camera = homography(rng, cut.mask.shape, Pose((2000, 2000), 2 * RADIUS, 38 * rng.random() ** 1.5))
    contours, _ = cv2.findContours(
        (cut.mask > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    seen = Outline(cv2.perspectiveTransform(max(contours, key=len).astype(np.float32), camera)[:, 0])
    error = (0.012 if rng.random() < 0.7 else 0.04) * around(rng, 1, 200, range(1, 8), falloff=0.7)
    outline = Outline(seen.centre + (seen.evenly_spaced(200) - seen.centre) * (0.995 + error.T))
    frame = Patch.cut(np.zeros((8, 8), np.uint8), outline, size=(4000, 4000))
    if trying and rng.random() < 0.4:
        linear = np.eye(2) + rng.normal(0, 0.07, (2, 2)) + rng.normal(0, 0.07) * np.eye(2)
        frame = frame.reframed(
            np.c_[linear, (np.eye(2) - linear) @ np.full(2, SIDE / 2) + rng.normal(0, 35, 2)]
        )
    grid = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))
    source: Array = cv2.perspectiveTransform(grid, np.linalg.inv(camera) @ np.r_[frame.to_photo, [[0, 0, 1]]])
    source = source + bend * np.dstack([smooth(rng, (SIDE, SIDE), 5) for _ in "xy"])
    wood = cv2.cvtColor(cut.pixels, cv2.COLOR_RGB2GRAY) * cut.mask + rng.uniform(20, 90) * (1 - cut.mask)
    grey = cv2.remap(wood, source[..., 0], source[..., 1], cv2.INTER_LINEAR, borderValue=50)
    grey = cv2.GaussianBlur(grey * rng.uniform(0.7, 1.15), (0, 0), 0.3 + 1.2 * rng.random() ** 2)
    grey += rng.uniform(0.5, 2.5) * smooth(rng, grey.shape, SIDE * rng.uniform(0.6, 1))
    if trying and rng.random() < 0.4:
        side = round(SIDE * np.exp(rng.uniform(np.log(0.13), np.log(0.45))))
        small = cv2.GaussianBlur(resized(grey, side), (0, 0), rng.uniform(0.3, 0.8))
        grey = resized(small + rng.uniform(0.5, 3) * smooth(rng, small.shape, side), SIDE)
        frame = replace(frame, to_photo=frame.to_photo * side / SIDE)
    pith = None
    if cut.pith is not None:
        x, y = cut.pith.real * cut.mask.shape[1], cut.pith.imag * cut.mask.shape[0]
        miss = cv2.magnitude(source[..., 0] - float(x), source[..., 1] - float(y))
        pith = np.array(cv2.minMaxLoc(miss)[2]) + 0.5
    return View(replace(frame, pixels=np.clip(grey, 0, 255).astype(np.uint8)), source, pith)

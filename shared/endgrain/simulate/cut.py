"""A sawn face, seen square on."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.noise import around, blend, fractal, shade, smooth, streaks
from endgrain.simulate.tree import ANGLES, Knot, Section, Tree


@dataclass(frozen=True)
class Cut:
    pixels: Array
    """(H, W, 3) float32 RGB, 0 to 255."""
    mask: Array
    """(H, W) float32, 1 on the wood."""
    pith: complex | None = None
    """As shares of the width and height, where it is known."""

    def mirrored(self) -> "Cut":
        pith = None if self.pith is None else 1 - self.pith.conjugate()
        return Cut(cv2.flip(self.pixels, 1), cv2.flip(self.mask, 1), pith)

    def resized(self, scale: float) -> "Cut":
        pixels, mask = (
            cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for layer in (self.pixels, self.mask)
        )
        return Cut(pixels, mask, self.pith)


def saw(rng: Generator, tree: Tree, height: float = 0, side: int = 640, planed: bool = False) -> Cut:
    """A fresh cut through `tree`. Each call has a surface and bark damage of its own.

    A `planed` one has next to no surface, so that its rings stand bold and clean.
    """
    section = tree.section(rng, height)
    edge = section.radii[-1] * (1 - np.maximum(0, 0.016 * around(rng, 1, ANGLES, range(2, 20), 0.7)[0]))
    x, y = _coordinates(edge, side)
    radius, heading = cv2.cartToPolar(x, y)
    row = heading * np.float32(ANGLES / (2 * np.pi))

    def from_polar(table: Array, column: Array) -> Array:
        closed = np.concatenate([table, table[:1]]).astype(np.float32)
        return cv2.remap(closed, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    per_radius = side / float(section.radii.max())
    tone, age = _rings(section, np.arange(side) / per_radius)
    exponent = -tree.ring_contrast * from_polar(tone, radius * per_radius)
    exponent += 0.015 * from_polar(rng.normal(size=(ANGLES, 6)), radius * 4)  # rays
    exponent -= 0.9 * np.exp(-np.square(radius / 0.018))
    heart = from_polar(age, radius * per_radius) + 0.015 * smooth(rng, x.shape, 14) - tree.heart_share
    pixels = blend(
        np.full((side, side, 3), tree.colour, np.float32),
        tree.colour * tree.heart_tint,
        np.clip(0.5 - 25 * heart, 0, 1),
    )
    pixels = shade(pixels, cv2.GaussianBlur(exponent, (3, 3), 0.6))
    for knot in section.knots:
        pixels = blend(pixels, tree.colour * (0.66, 0.5, 0.38), _knot(knot, x, y))
    inside = from_polar(edge[:, None], np.zeros_like(radius)) - radius
    pith = complex(-x[0, 0] / np.ptp(x[0]), -y[0, 0] / np.ptp(y[:, 0]))
    roughness = 0.06 if planed else 1
    return Cut(shade(pixels, roughness * surface(rng, x.shape)), np.clip(0.5 + inside * side / 2, 0, 1), pith)


def surface(rng: Generator, shape: tuple[int, ...]) -> Array:
    """What the saw leaves, as a log gain: tooth marks, chatter and torn fibres."""
    heading = rng.uniform(0, np.pi)
    marks = rng.uniform(0.01, 0.06) * streaks(rng, shape, heading, across=170, along=14)
    chatter = rng.uniform(0, 0.06) * streaks(rng, shape, heading + 0.05, across=30, along=3)
    fibres = rng.uniform(0.035, 0.08) * (smooth(rng, shape, 300) + 0.7 * smooth(rng, shape, 120))
    return np.asarray(marks + chatter + fibres + 0.03 * fractal(rng, shape, 5))


def _coordinates(edge: Array, side: int) -> tuple[Array, Array]:
    """Each pixel's place relative to the pith, framed so that the outline just fits."""
    outline = edge * np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
    span = 1.02 * max(np.ptp(outline.real), np.ptp(outline.imag))
    steps = np.linspace(-span / 2, span / 2, side)
    x, y = (steps + (part.max() + part.min()) / 2 for part in (outline.real, outline.imag))
    columns, rows = np.meshgrid(x.astype(np.float32), y.astype(np.float32))
    return columns, rows


def _rings(section: Section, radii: Array) -> tuple[Array, Array]:
    """(ANGLES, len(radii)) latewood tone, and age as a share of the tree's."""
    years = len(section.radii)
    age = np.stack([np.interp(radii, np.r_[0, ray], np.arange(years + 1)) for ray in section.radii.T])
    year = np.minimum(age.astype(int), years - 1)
    season = (age - year).astype(np.float32)
    return season * season * season * np.take_along_axis(section.darkness.T, year, axis=1), age / years


def _knot(knot: Knot, x: Array, y: Array) -> Array:
    cos, sin = float(np.cos(knot.heading)), float(np.sin(knot.heading))
    along = (x * cos + y * sin - float(knot.start)) / float(knot.length)
    across = (y * cos - x * sin) / (float(knot.width) * np.clip(0.4 + along, 0.3, 2))
    return np.asarray(0.85 * np.clip(3 * (1 - np.square(2 * along - 1) - np.square(across)), 0, 1))

"""How a simulated stem grows: ring widths by year, and ring shapes that change along the stem."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.noise import around

ANGLES = 360
OLDEST = 60


@dataclass(frozen=True)
class Stand:
    """Trees that grew in the same weather."""

    widths: Array
    """Log of the relative ring width, by year."""
    darkness: Array
    """Log of the relative latewood density, by year."""
    individuality: float
    """How far a tree departs from the stand. At zero, all have one age and one ring-width series."""
    age: int | None = None
    """Of every tree, in a plantation."""

    @classmethod
    def random(cls, rng: Generator, individuality: float = 0.15, age: int | None = None) -> "Stand":
        spells = np.convolve(rng.normal(size=OLDEST + 4), np.hanning(7)[1:-1], "valid")
        widths = 0.2 * rng.normal(size=OLDEST) + 0.14 * spells
        return cls(widths, 0.25 * rng.normal(size=OLDEST), individuality, age)

    def series(self, rng: Generator) -> tuple[Array, Array]:
        """One tree's ring widths, which sum to 1, and latewood densities, from the pith outwards."""
        age = self.age or int(np.clip(38 + 45 * self.individuality * rng.normal(), 22, OLDEST))
        own = self.individuality * rng.normal(size=(2, age))
        slowing = np.linspace(0, 0.7 + 2 * self.individuality * rng.normal(), age)
        widths = np.exp(self.widths[-age:] + own[0] - slowing)
        return widths / widths.sum(), np.exp(self.darkness[-age:] + own[1])


@dataclass(frozen=True)
class Knot:
    heading: float
    start: float
    length: float
    width: float
    height: float
    """Where along the stem it shows best, in cuts from the first."""


@dataclass(frozen=True)
class Section:
    """The wood at one height."""

    radii: Array
    """(years, ANGLES): each ring's outer edge, where the stem's mean radius is about 1."""
    darkness: Array
    """(years, ANGLES)"""
    knots: tuple[Knot, ...]


class Tree:
    def __init__(self, rng: Generator, stand: Stand | None = None) -> None:
        self.widths, self.density = (stand or Stand.random(rng)).series(rng)
        self.growth = self._growth(rng)
        self.shading = self._over_years(rng, range(1, 14), years=2, falloff=0.5)
        self.knots = tuple(
            Knot(*rng.uniform((0, 0.05, 0.2, 0.025, -1.5), (2 * np.pi, 0.4, 0.6, 0.07, 3)))
            for _ in range(rng.poisson(2.5))
        )
        warmth = rng.uniform(0.3, 1.25)
        self.colour = rng.uniform(175, 235) * np.array([1, 1 - 0.2 * warmth, 1 - 0.43 * warmth])
        self.heart_share = rng.uniform(0.35, 0.8)
        self.heart_tint = np.exp(-(rng.uniform(0, 1) ** 2) * np.array([0.2, 0.4, 0.5]))
        self.ring_contrast = rng.uniform(0.25, 0.6)

    def section(self, rng: Generator, height: float = 0) -> Section:
        """Each unit of `height` is one trim: the pith drifts, the rings change shape, knots come and go."""
        change = np.sqrt(height)
        growth = self.growth + 0.13 * change * self._growth(rng)
        shading = self.shading + 0.4 * change * self._over_years(rng, range(1, 14), years=2, falloff=0.5)
        return Section(
            radii=np.cumsum(self.widths[:, None] * np.exp(growth), axis=0),
            darkness=self.density[:, None] * np.exp(0.22 * shading),
            knots=tuple(knot for knot in self.knots if abs(knot.height - height) < 0.8),
        )

    def _growth(self, rng: Generator) -> Array:
        """(years, ANGLES): the log of how much faster than average each side grew."""
        lean = 0.09 * around(rng, 1, ANGLES, range(1, 4), falloff=1.7)
        spells = 0.11 * self._over_years(rng, range(1, 10), years=9, falloff=1.4)
        yearly = 0.06 * around(rng, len(self.widths), ANGLES, range(1, 24), falloff=0.9)
        return np.asarray(lean + spells + yearly)

    def _over_years(self, rng: Generator, harmonics: range, years: int, falloff: float) -> Array:
        coarse = around(rng, len(self.widths) // years + 2, ANGLES, harmonics, falloff)
        return cv2.resize(coarse, (ANGLES, len(self.widths)), interpolation=cv2.INTER_CUBIC)

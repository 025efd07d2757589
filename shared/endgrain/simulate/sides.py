"""Both sides of a pile, as outlines only. Lengths are in millimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from endgrain.basics.arrays import Array
from endgrain.simulate.pile import FOCAL_LENGTH, Viewpoint, stacked

TAPER = (1.1, 1.35)
"""A butt's diameter, in tops."""
SWAPPED, RECESSED = 0.03, 0.05
"""The shares of ends that change places with a neighbour, and that a photo misses."""
STAGGER = 0.15
"""In diameters: by how much an end sticks out."""
SIZE = (4000, 3000)


@dataclass(frozen=True)
class Side:
    """The ends of a pile's logs, as someone who faces them sees them. Both sides list the logs alike."""

    centres: Array
    """(N, 2) x to the right and y down."""
    diameters: Array


@dataclass(frozen=True)
class SidePhoto:
    polygons: list[list[list[int]]]
    logs: list[int]
    """Which log each polygon is an end of."""


def both_sides(rng: Generator, diameters: Array, width: float, shift: float = 0.12) -> tuple[Side, Side]:
    """A pile that is stacked by its logs' middle `diameters`. `shift` is as for `other_side`."""
    middle = stacked(rng, diameters.tolist(), width)[:, :2]
    half_taper = np.sqrt(_tapers(rng, len(diameters)))
    half_shift = rng.normal(0, shift / 2, middle.shape) * np.median(diameters)
    front = _settled(Side(middle + half_shift, diameters * half_taper))
    return front, _from_behind(rng, Side(middle - half_shift, diameters / half_taper))


def other_side(rng: Generator, front: Side, shift: float = 0.12) -> Side:
    """A log's ends lie apart by `shift` diameters along each axis, as a standard deviation."""
    shifts = (
        rng.normal(0, shift, front.centres.shape) * KDTree(front.centres).query(front.centres, 2)[0][:, 1:]
    )
    return _from_behind(rng, Side(front.centres + shifts, front.diameters * _tapers(rng, len(shifts))))


def photographed(rng: Generator, side: Side, kept: float = 1) -> SidePhoto:
    """From a random place, with a random end of the pile cropped away so that `kept` of its width stays."""
    count, extent = len(side.diameters), np.ptp(side.centres, axis=0).max() + side.diameters.max()
    target = np.r_[side.centres.mean(axis=0), 0]
    distance = extent * FOCAL_LENGTH * rng.uniform(1.3, 2.2)
    camera = Viewpoint(SIZE, target, distance, rng.uniform(-25, 25), rng.uniform(-10, 10))
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ovals = 1 + rng.uniform(0, 0.08, (count, 1)) * np.cos(2 * turns + rng.uniform(0, 2 * np.pi, (count, 1)))
    radii = side.diameters[:, None] / 2 * ovals * rng.normal(1, 0.03, (count, 1))
    rims = ((side.centres - target[:2]) @ (1, 1j))[:, None] + radii * np.exp(1j * turns)
    rims *= np.exp(1j * np.radians(rng.normal(0, 3)))
    depths = rng.normal(0, STAGGER * np.median(side.diameters), (count, 1)) * np.ones_like(turns)
    outlines = camera.project(target + np.stack([rims.real, rims.imag, depths], axis=-1))
    along = side.centres[:, 0] * rng.choice((-1, 1))
    shown = (along - along.min() <= kept * np.ptp(along)) & (rng.random(count) > RECESSED)
    logs = rng.permutation(np.flatnonzero(shown))
    return SidePhoto(outlines[logs].round().astype(int).tolist(), logs.tolist())


def _tapers(rng: Generator, count: int) -> Array:
    return np.asarray(rng.uniform(*TAPER, count) ** rng.choice((-1, 1), count))


def _from_behind(rng: Generator, side: Side) -> Side:
    centres = side.centres * (-1, 1)
    neighbours = KDTree(centres).query(centres, 2)[1][:, 1]
    for log in np.flatnonzero(rng.random(len(centres)) < SWAPPED / 2):
        centres[[log, neighbours[log]]] = centres[[neighbours[log], log]]
    return _settled(Side(centres, side.diameters))


def _settled(side: Side) -> Side:
    """Ends that would overlap push each other aside."""
    centres = side.centres @ (1, 1j)
    near = KDTree(side.centres).query_pairs(1.5 * side.diameters.max(), output_type="ndarray")
    one, other = np.r_[near, near[:, ::-1]].T
    for _ in range(10):
        apart = centres[one] - centres[other]
        overlap = np.maximum((side.diameters[one] + side.diameters[other]) / 2 - abs(apart), 0)
        np.add.at(centres, one, 0.3 * overlap * np.exp(1j * np.angle(apart)))
    return Side(np.c_[centres.real, centres.imag], side.diameters)

"""Generated photos of leaves of made-up species, lying on coloured card."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from endgrain.basics.arrays import Array
from endgrain.simulate.noise import blend, fractal, shade, smooth, tinted

SIDE = 480
CARDS = ((240, 238, 232), (110, 150, 215), (225, 165, 175), (190, 190, 195), (235, 215, 150))


@dataclass(frozen=True)
class Species:
    width: float
    """As a share of the length."""
    skew: float
    """Below 1 the blade is widest near its base, and above 1 near its tip."""
    lobes: int
    lobe_depth: float
    teeth: int
    veins: int


KNOWN = {
    "lanceleaf": Species(width=0.24, skew=0.85, lobes=0, lobe_depth=0, teeth=0, veins=12),
    "sawleaf": Species(width=0.62, skew=0.75, lobes=0, lobe_depth=0, teeth=22, veins=9),
    "waveleaf": Species(width=0.62, skew=1.35, lobes=5, lobe_depth=0.45, teeth=0, veins=5),
}
STRANGER = Species(width=1.05, skew=0.6, lobes=3, lobe_depth=0.75, teeth=0, veins=3)


def write_leaves(folder: Path, seed: int, photos: int = 10) -> tuple[Path, Path, Path]:
    """A training folder, a new leaf of one of its species, and a leaf of a species that it lacks."""
    rng = np.random.default_rng(seed)
    training, known, unknown = folder / "species", folder / "sawleaf.jpg", folder / "stranger.jpg"
    wanted = {training / name / f"{n:02}.jpg": kind for name, kind in KNOWN.items() for n in range(photos)}
    for path, species in (wanted | {known: KNOWN["sawleaf"], unknown: STRANGER}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photograph(*draw_leaf(species, rng), rng)).save(path, quality=92)
    return training, known, unknown


def draw_leaf(species: Species, rng: Generator) -> tuple[Array, Array]:
    """(SIDE, SIDE, 3) float32 colours and (SIDE, SIDE) opacity of one upright leaf."""
    along = np.linspace(0, 1, 400)
    profile = np.sin(np.pi * along ** (species.skew * rng.normal(1, 0.05))).clip(0) ** 0.85
    midrib = rng.normal(0, 0.05) * (along - 0.5) ** 2
    edges, ribs = [], [np.c_[midrib, along]]
    for side in (-1, 1):
        lobes = 1 - species.lobe_depth * np.sin(np.pi * (species.lobes * along + rng.normal(0, 0.06))) ** 4
        teeth = 0.025 * (species.teeth * rng.normal(1, 0.05) * along % 1) * np.sqrt(profile)
        half = species.width / 2 * rng.normal(1, 0.04) * profile * lobes + teeth
        edges.append(np.c_[midrib + side * half, along][::side])
        for end in np.linspace(70, 360, species.veins).astype(int) + rng.integers(-6, 7, species.veins):
            ribs.append(np.array([ribs[0][end - 55], [midrib[end] + side * half[end], along[end]]]))
    stalk = np.array([ribs[0][10], [midrib[0] + rng.normal(0, 0.015), -rng.uniform(0.08, 0.14)]])
    opacity, veins = np.zeros((2, SIDE, SIDE), np.uint8)
    cv2.fillPoly(opacity, [_on_canvas(np.concatenate(edges))], 255, cv2.LINE_AA)
    cv2.polylines(opacity, [_on_canvas(stalk)], False, 255, 3, cv2.LINE_AA)
    cv2.polylines(veins, [_on_canvas(rib) for rib in ribs], False, 255, 2, cv2.LINE_AA)
    green = np.array([62, 104, 40]) * np.exp(rng.normal(0, 0.08, 3))
    return tinted(green, veins / 700 + 0.04 * fractal(rng, veins.shape, 6)), opacity / np.float32(255)


def photograph(colours: Array, opacity: Array, rng: Generator, card: Array | None = None) -> Array:
    """The leaf at any turn and several sizes, in uneven light, as uint8 RGB."""
    placing = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(0, 360), rng.uniform(0.7, 1))
    colours, opacity = (cv2.warpAffine(layer, placing, (SIDE, SIDE)) for layer in (colours, opacity))
    surface = np.full(colours.shape, rng.choice(CARDS) if card is None else card, np.float32)
    lit = shade(blend(surface, colours, opacity), 0.03 * smooth(rng, opacity.shape, 1))
    return cv2.convertScaleAbs(lit)


def _on_canvas(points: Array) -> Array:
    return np.asarray(SIDE * (0.5 + 0.72 * (points - [0, 0.45]) * [1, -1])).round().astype(np.int32)

"""Ends of other logs, to fill a gallery with.

Whole ones are pieced together from wedges of real faces round one pith, and described as any face is. Each
further one is a blend of two of those, at random turns: the sum of their codes, and half of each sketch.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.cli.output import track
from endgrain.matching.scanning import signs_of
from endgrain.matching.sketches import ANGLES, SIGN_BITS, sketch_of
from endgrain.running.settings import cores
from endgrain.simulate.noise import around, smooth
from endgrain.training.sources import read_cutouts
from endgrain.vision import placement
from endgrain.vision.coders import codes_of
from endgrain.vision.describing import templates_of
from endgrain.vision.outline import Outline
from endgrain.vision.patch import RADIUS, SIDE, Patch
from endgrain.vision.template import Template

WEDGES = 6
DONOR_SIDE = 680
PIXELS = (np.arange(SIDE) + 1j * np.arange(SIDE)[:, None] - SIDE / 2 * (1 + 1j)).astype(np.complex64) / RADIUS


@cache
def donors(folder: Path) -> tuple[Array, Array, Array]:
    """All the faces side by side in log brightness, with each one's pith and its reach from there."""
    cuts = read_cutouts(folder, DONOR_SIDE)
    strip, piths, reaches = np.zeros((DONOR_SIDE, DONOR_SIDE * len(cuts)), np.float32), [], []
    for number, cut in enumerate(cuts):
        (height, width), left = cut.mask.shape, number * DONOR_SIDE
        tone = np.log(cut.pixels.mean(axis=2) + 8)
        strip[:height, left : left + width] = (tone - tone[cut.mask > 0].mean()) * cut.mask
        pith = cut.pith or 0.5 + 0.5j
        piths.append(left + pith.real * width + 1j * pith.imag * height)
        reaches.append(min(height, width) / 2)
    return strip, np.array(piths), np.array(reaches)


def pieced_template(folder: Path, number: int) -> bytes:
    rng, (strip, piths, reaches) = np.random.default_rng(number), donors(folder)
    seen = PIXELS - np.complex64(complex(*rng.normal(0, 0.07, 2)))
    bend = 0.3 * smooth(rng, seen.shape, 5)
    wedge_of = ((np.angle(seen) + bend) * WEDGES / (2 * np.pi) + rng.random()) % WEDGES // 1
    tone = np.zeros(seen.shape, np.float32)
    for wedge, donor in enumerate(rng.choice(len(piths), WEDGES, replace=False)):
        inside, left = wedge_of == wedge, donor * DONOR_SIDE
        to_donor = reaches[donor] * rng.uniform(0.7, 1) * np.exp(2j * np.pi * rng.random())
        points = (
            piths[donor] - left + to_donor * (seen[inside].conj() if rng.random() < 0.5 else seen[inside])
        )
        rows = np.resize(points.astype(np.complex64), (-(-len(points) // SIDE), SIDE))
        own = strip[:, left : left + DONOR_SIDE]
        sampled = cv2.remap(own, rows.real, rows.imag, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        tone[inside] = sampled.ravel()[: len(points)]
    edge = (
        RADIUS * (1 + 0.02 * around(rng, 1, 200, range(2, 8))[0]) * np.exp(2j * np.pi * np.arange(200) / 200)
    )
    grey = np.clip(130 * np.exp(tone) + 2 * smooth(rng, tone.shape, SIDE * 0.8), 0, 255).astype(np.uint8)
    patch = Patch(grey, Outline(np.c_[edge.real, edge.imag] + SIDE / 2), np.eye(2, 3))
    return templates_of([patch])[0].to_bytes()


def whole_faces(folder: Path, count: int, cache: Path) -> list[Path]:
    """Their templates' files."""
    cache.mkdir(parents=True, exist_ok=True)
    missing = [number for number in range(count) if not (cache / str(number)).exists()]
    with ProcessPoolExecutor(cores(), get_context("spawn"), placement.configure, ("cpu", 1)) as processes:
        made = processes.map(partial(pieced_template, folder), missing, chunksize=20)
        for number in track(missing, "Whole faces"):
            (cache / str(number)).write_bytes(next(made))
    return [cache / str(number) for number in range(count)]


def rows_of(whole: Sequence[Path], basis: Basis) -> Iterator[tuple[Array, Array]]:
    """The signs and the sketch of each whole face, and then of blends without end."""
    codes, sketches, rng = [], [], np.random.default_rng(0)
    for path in whole:
        template = Template.from_bytes(path.read_bytes())
        code = codes_of(template, basis)[0]
        codes.append(code[:, 0] + 1j * code[:, 1])
        sketches.append(sketch_of(template.features[basis], basis))
        yield signs_of(code), sketches[-1]
    waves, angle_bits = np.arange(1, len(codes[0]) + 1)[:, None], (ANGLES - 1) << SIGN_BITS
    phases = np.exp(2j * np.pi * np.arange(ANGLES)[:, None, None] * waves / ANGLES).astype(np.complex64)
    while True:
        for first in range(len(whole)):
            second, turns = rng.integers(len(whole)), rng.integers(ANGLES, size=2).tolist()
            code = codes[first] * phases[turns[0]] + codes[second] * phases[turns[1]]
            sketch = sketches[first].copy()
            sketch[1::2] = sketches[second][1::2]
            for half, turn in enumerate(turns):
                last = sketch[half::2, 2]
                last ^= (last ^ (last + (turn << SIGN_BITS))) & angle_bits
            yield signs_of(np.stack([code.real, code.imag], axis=1)), sketch

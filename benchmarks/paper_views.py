"""Writes the views that the paper's embedder learns from: faces on black, in a folder for each log."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Stage
from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.paper.patch import square_patch
from endgrain.simulate.camera import Pose, Scene, to_jpeg
from endgrain.simulate.cut import Cut, saw
from endgrain.simulate.marks import label
from endgrain.simulate.noise import smooth
from endgrain.simulate.tree import Tree
from endgrain.simulate.trim import trim
from endgrain.simulate.weather import soil, weather
from endgrain.training.sources import read_cutouts, read_rgb
from endgrain.vision.segmenter.search import SHIPPED_SEGMENTER

FACE, FRAME = 192, 216
NARROWEST = 60
"""In pixels. A narrower face in a pile shows little but its outline."""
FEWEST_IN_A_PILE = 10


def changed(rng: Generator, cut: Cut, donor: Cut) -> Cut:
    """As another stage may see it: fresh, weathered or cut anew, and perhaps with a label."""
    kind = rng.random()
    if kind < 0.45:
        cut = weather(rng, cut, rng.uniform(0.6, 1.2))
    elif kind < 0.65 and cut.pith is not None:
        cut = trim(rng, cut, rng.uniform(2, 6), donor)
    return label(rng).put_on(rng, cut) if rng.random() < 0.2 else cut


def view(rng: Generator, cut: Cut) -> bytes:
    """Turned, tilted and lit at random, and outlined as roughly as a segmenter would."""
    scene = Scene(soil(rng, (FRAME, FRAME)))
    face = scene.place(rng, cut, Pose((FRAME / 2, FRAME / 2), FACE, rng.uniform(0, 22)), bark=0)
    soft = cv2.GaussianBlur(face.astype(np.float32), (0, 0), 2.6)
    mask = soft > np.clip(rng.uniform(0.25, 0.55) + 0.1 * smooth(rng, face.shape, 8), 0.1, 0.9)
    pixels = cv2.transform(scene.expose(rng, blur=(0.1, 0.5)), np.diag(rng.uniform(0.94, 1.06, 3)))
    return to_jpeg(np.maximum(pixels, np.uint8([30, 0, 0])) * mask[..., None], 92)  # wood is never black


def in_piles(folder: Path) -> Iterator[Cut]:
    for path in sorted(folder.glob("*.jpg")):
        pixels = read_rgb(path, 3000)
        faces = SHIPPED_SEGMENTER.outlines(pixels, Stage.FOREST, NARROWEST)
        wide = [face for face in faces if face.widths[0] >= NARROWEST]
        for face in wide if len(wide) >= FEWEST_IN_A_PILE else ():
            patch = square_patch(pixels, face, pixels.shape[1::-1], FACE)
            yield Cut(patch.pixels.astype(np.float32), patch.outline.mask((FACE, FACE)).astype(np.float32))


def crossed(rng: Generator, first: Cut, second: Cut) -> Cut:
    """A made-up log with the grain of two real ones, which gives many more to tell apart than there are."""
    (ours, mask), (theirs, _) = _bent(rng, first), _bent(rng, second)
    colour = ours[mask > 0.5].mean(axis=0)
    grain = (ours - colour + theirs - theirs[mask > 0.5].mean(axis=0)) / np.float32(2**0.5)
    return replace(first, pixels=np.exp(colour + grain).clip(0, 255), mask=mask, pith=None)


def _bent(rng: Generator, cut: Cut) -> tuple[Array, Array]:
    """Its log pixels and its mask, turned and bent. The wood goes on beyond its edge, in its mean colour."""
    cut, shape = cut.mirrored() if rng.random() < 0.5 else cut, (FACE, FACE)
    wood = np.log(cut.pixels + 4)
    wood[cut.mask < 0.5] = wood[cut.mask >= 0.5].mean(axis=0)
    x, y = (grid - FACE / 2 + 3 * smooth(rng, shape, 4) for grid in np.indices(shape, np.float32)[::-1])
    at = (x + 1j * y) * np.exp(2j * np.pi * rng.random()) * 1.1 + complex(*cut.mask.shape[::-1]) / 2
    x, y = np.float32([at.real, at.imag])
    bent = cv2.remap(wood, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return bent, cv2.remap(cut.mask, x, y, cv2.INTER_LINEAR)


def main(faces: Path, piles: Path, out: Path, simulated: int = 300, crossings: int = 700) -> None:
    """FACES holds real ends on black, and PILES photos of many.

    OUT/one-stage shows each end of FACES as it is. In OUT/real they change between views, as do the
    logs in OUT/piles, OUT/simulated and OUT/crossed.
    """
    start_models(threads=1)
    rng, real = np.random.default_rng(1), read_cutouts(faces, FACE)
    stems = [saw(rng, Tree(rng), side=2 * FACE).resized(0.5) for _ in range(simulated)]
    parents = rng.integers(len(real), size=(crossings, 2))
    sets = {
        "one-stage": (real, 12),
        "real": (real, 32),
        "piles": (list(in_piles(piles)), 8),
        "simulated": (stems, 8),
        "crossed": ([crossed(rng, real[first], real[second]) for first, second in parents], 8),
    }
    for name, (cuts, views) in sets.items():
        donors = stems if name == "simulated" else real
        for number, cut in enumerate(track(cuts, name)):
            (folder := out / name / f"{number:04}").mkdir(parents=True, exist_ok=True)
            for each in range(views):
                seen = cut if name == "one-stage" else changed(rng, cut, donors[rng.integers(len(donors))])
                (folder / f"{each:02}.jpg").write_bytes(view(rng, seen))


if __name__ == "__main__":
    typer.run(main)

"""Writes the views that the paper's embedder learns from: faces on black, in a folder for each log."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator

from endgrain.cli.output import track
from endgrain.simulate.camera import Pose, Scene, to_jpeg
from endgrain.simulate.cut import Cut, saw
from endgrain.simulate.marks import label
from endgrain.simulate.noise import smooth
from endgrain.simulate.tree import Tree
from endgrain.simulate.trim import trim
from endgrain.simulate.weather import soil, weather
from endgrain.training.sources import read_cutouts

FACE, FRAME = 256, 288


def view(rng: Generator, cut: Cut, donor: Cut) -> bytes:
    """Fresh, weathered or cut anew, and outlined as roughly as a segmenter would."""
    kind = rng.random()
    if kind < 0.45:
        cut = weather(rng, cut, rng.uniform(0.6, 1.2))
    elif kind < 0.65 and cut.pith is not None:
        cut = trim(rng, cut, rng.uniform(2, 6), donor)
    if rng.random() < 0.2:
        cut = label(rng).put_on(rng, cut)
    scene = Scene(soil(rng, (FRAME, FRAME)))
    face = scene.place(rng, cut, Pose((FRAME / 2, FRAME / 2), FACE, rng.uniform(0, 22)), bark=0)
    soft = cv2.GaussianBlur(face.astype(np.float32), (0, 0), 3.5)
    mask = soft > np.clip(rng.uniform(0.25, 0.55) + 0.1 * smooth(rng, face.shape, 8), 0.1, 0.9)
    pixels = cv2.transform(scene.expose(rng, blur=(0.1, 0.5)), np.diag(rng.uniform(0.94, 1.06, 3)))
    return to_jpeg(np.maximum(pixels, np.uint8([30, 0, 0])) * mask[..., None], 92)  # wood is never black


def reshaped(rng: Generator, cut: Cut) -> Cut:
    """Real wood as a log of another shape, which gives many more logs to tell apart than there are photos."""
    cut = cut.mirrored() if rng.random() < 0.5 else cut
    pixels, mask = (
        cv2.copyMakeBorder(layer, *[24] * 4, cv2.BORDER_CONSTANT) for layer in (cut.pixels, cut.mask)
    )
    x, y = (
        grid + 4 * smooth(rng, mask.shape, 4) + smooth(rng, mask.shape, 9)
        for grid in np.indices(mask.shape, np.float32)[::-1]
    )
    pixels, mask = (cv2.remap(layer, x, y, cv2.INTER_LINEAR) for layer in (pixels, mask))
    left, top, width, height = cv2.boundingRect((mask > 0.5).astype(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return replace(cut, pixels=pixels[box].copy(), mask=mask[box].copy(), pith=None)


def main(faces: Path, out: Path, views: int = 48, simulated: int = 150, reshapings: int = 850) -> None:
    """FACES holds real ends on black. OUT/real gets their views, and OUT/extra those of made-up logs."""
    cv2.setNumThreads(1)
    real = read_cutouts(faces, FACE)
    for number in track(range(len(real) + simulated + reshapings), "Making views"):
        rng = np.random.default_rng([1, number])
        if number < len(real):
            cut, folder, count = real[number], out / "real", views
        elif number < len(real) + simulated:
            cut, folder, count = saw(rng, Tree(rng), side=2 * FACE).resized(0.5), out / "extra", 8
        else:
            cut, folder, count = reshaped(rng, real[number % len(real)]), out / "extra", 8
        (folder / f"{number:04}").mkdir(parents=True, exist_ok=True)
        for each in range(count):
            (folder / f"{number:04}/{each:02}.jpg").write_bytes(view(rng, cut, real[rng.integers(len(real))]))


if __name__ == "__main__":
    typer.run(main)

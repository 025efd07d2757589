"""How often a face still matches when it is small, or partly hidden by a neighbour."""

import json
from collections import Counter
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import typer

from endgrain.basics.domain import Stage, Verdict
from endgrain.cli.output import print_json
from endgrain.evaluation.enrolment import enrol, sample_of
from endgrain.evaluation.labels import read_labels
from endgrain.ingest.files import files_in
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import Policy
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.noise import blend
from endgrain.simulate.weather import soil
from endgrain.training.sources import read_rgb
from endgrain.vision import runtime
from endgrain.vision.outline import Outline

WIDTHS = (600, 300, 160, 110, 80)
HIDDEN = (0, 0.25, 0.45, 0.6)


def spoiled(rng: np.random.Generator, pixels: np.ndarray, face: Outline, width: int, hidden: float) -> bytes:
    scale = width / face.diameter
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    rows, columns = np.indices(pixels.shape[:2])
    depth = ((columns + 1j * rows) * np.exp(2j * np.pi * rng.random())).real
    line = np.quantile(depth[face.scaled(np.array(scale)).mask(pixels.shape) > 0], 1 - hidden)
    covered = blend(pixels, soil(rng, pixels.shape), (depth > line) * bool(hidden))
    return to_jpeg(cv2.convertScaleAbs(covered), 85)


def main(visits: Path, seed: int = 1) -> None:
    """VISITS holds forest/, sawmill/, truth.csv and outlines.json."""
    runtime.configure("auto", 1)
    photos, outlines = (
        read_labels(visits, files_in(visits)),
        json.loads((visits / "outlines.json").read_text()),
    )
    known, gallery = [enrol(photo) for photo in photos if photo.stage is Stage.FOREST], Gallery()
    for key, sample in enumerate(known):
        gallery.add(key, sample.template)
    rng, later = np.random.default_rng(seed), [photo for photo in photos if photo.stage is not Stage.FOREST]
    for width, hidden in product(WIDTHS, HIDDEN):
        counts = Counter(traced=0, wrong=0)
        for photo in later:
            pixels = read_rgb(photo.path, 1600)
            face = Outline(np.array(outlines[photo.name]) * pixels.shape[1::-1])
            if query := sample_of(spoiled(rng, pixels, face, width, hidden), "", "", photo.stage).template:
                found = gallery.search(len(known), query, lambda key: known[key].template, Policy()).findings
                logs = {known[each.second].log for each in found if each.verdict is Verdict.MATCH}
                own = f"{photo.log}/{photo.end}"
                counts.update(traced=own in logs, wrong=len(logs - {own}))
        print_json({"width": width, "hidden": hidden, "of": len(later), **counts})


if __name__ == "__main__":
    typer.run(main)

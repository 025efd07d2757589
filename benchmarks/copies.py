"""Compares photos with edited copies of them, and with real second photos of the same faces."""

from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import typer

from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json, track
from endgrain.evaluation.labels import read_labels
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.ingest.files import files_in
from endgrain.pair import compare_patches
from endgrain.simulate.edits import EDITS, edited
from endgrain.vision import runtime
from endgrain.vision.faces import largest_patch


def main(labelled: Path, others: list[Path], copies: int = 100, seed: int = 1) -> None:
    """LABELLED is a folder as `evaluate` reads it. Its photos and those in OTHERS are copied."""
    runtime.configure("auto", 1)
    photos, rng = read_labels(labelled, files_in(labelled)), np.random.default_rng(seed)
    paths = [photo.path for photo in photos] + [
        path for each in others for path in sorted(each.glob("*.jpg"))
    ]
    patches = {path: largest_patch(path.read_bytes()) for path in paths}
    outcomes, passed = Counter(), []
    for number in track(range(copies), "Copies"):
        path = paths[rng.integers(len(paths))]
        edits = {list(EDITS)[number % len(EDITS)], *rng.choice(list(EDITS), rng.integers(3)).tolist()}
        try:
            copy = largest_patch(edited(rng, path.read_bytes(), [name for name in EDITS if name in edits]))
        except UnreadablePhoto:
            outcomes["unusable"] += 1
            continue
        # Only a disc may be a mirror image, so that is where a mirrored copy would be sent.
        result = compare_patches(patches[path], copy, stages=(Stage.FOREST, Stage.DISC))
        outcomes["copy" if result.evidence.is_copy else result.verdict] += 1
        passed += [] if result.evidence.is_copy else [[path.name, sorted(edits), result.verdict]]
    print_json({"copies": copies, **outcomes, "not_known_as_copies": passed})
    pairs = [(a, b) for a, b in combinations(photos, 2) if a.log == b.log]
    accused = [
        [a.name, b.name]
        for a, b in pairs
        if compare_patches(patches[a.path], patches[b.path]).evidence.is_copy
    ]
    print_json({"second_photos": len(pairs), "taken_for_copies": accused})


if __name__ == "__main__":
    typer.run(main)

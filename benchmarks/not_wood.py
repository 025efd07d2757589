"""Fits the wood check that ships, and measures it on photos that each fit left out."""

from itertools import islice
from pathlib import Path

import numpy as np
import typer

from endgrain.cli.output import print_json
from endgrain.training.annotations import read_annotations
from endgrain.training.scenes import Material, SceneMaker
from endgrain.training.sources import read_rgb
from endgrain.training.wood_check import (
    blank_views,
    features_of,
    fit_last_layer,
    other_views,
    save_wood_check,
    wood_views,
)
from endgrain.vision import runtime
from endgrain.vision.quality import SMALLEST_WIDTH
from endgrain.vision.segmenter.search import SHIPPED_SEGMENTER
from endgrain.vision.wood_check import least_logit, views_of

FOLDS = 6


def outlined(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The features of the faces that could be enrolled, and the logit that each needs."""
    pixels = read_rgb(path, 1400)
    faces = [
        each
        for each in SHIPPED_SEGMENTER.candidates(pixels, SMALLEST_WIDTH)
        if each.widths[0] >= SMALLEST_WIDTH
    ]
    return features_of(views_of(pixels, each) for each in faces), np.array(
        [least_logit(pixels, each) for each in faces]
    )


def main(
    data: Path, piles: list[Path], wood: list[Path] | None = None, out: Path | None = None, faces: int = 1300
) -> None:
    """PILES are further labelled folders, and --wood holds single ends. --out gets the fit to all photos."""
    runtime.configure("auto", 1)
    rng, logs = np.random.default_rng(0), data / "logs"
    folders = (logs / "piles/train", logs / "oak/forest", *piles)
    labelled = [each for folder in folders for each in read_annotations(folder, sorted(folder.iterdir()))]
    foliage, things = (sorted((data / name).glob("*.jpg")) for name in ("backgrounds", "not-wood"))
    ends, oak, discs = (
        sorted((logs / name).glob("*.jpg")) for name in ("faces/train", "oak/forest", "discs")
    )
    further = [path for folder in wood or () for path in sorted(folder.rglob("*.jpg"))[::2]]
    scenes = SceneMaker(Material(labelled, ends, foliage), 384, 0)
    plain = [outlined(path)[0] for path in (*ends, *oak, *3 * discs, *further)]
    seen = np.concatenate([features_of(islice(wood_views(scenes, rng), faces)), *plain])
    proposed = {path: outlined(path) for path in things}
    other = {path: np.r_[features_of(other_views(path, rng, 32)), proposed[path][0]] for path in things}
    other |= {path: features_of(other_views(path, rng, 5)) for path in foliage}
    other[Path()] = features_of(blank_views(rng, 120))
    enrolled = []
    for fold in range(FOLDS):
        held = things[fold::FOLDS]
        layer = fit_last_layer(
            seen, np.concatenate([each for path, each in other.items() if path not in held])
        )
        for path in held:
            features, needed = proposed[path]
            if len(needed) and (layer.decision_function(features) > needed).any():
                enrolled.append(path.stem)
    with_faces = [path.stem for path, (_, needed) in proposed.items() if len(needed)]
    print_json({"photos": len(things), "outlined": with_faces, "enrolled": enrolled})
    layer = fit_last_layer(seen, np.concatenate(list(other.values())))
    for name in ("scenes", "oak/sawmill", "faces/test"):
        found = (outlined(path) for path in sorted((logs / name).glob("*.jpg")))
        margins = np.array(
            [layer.decision_function(each)[0] - needed[0] for each, needed in found if len(needed)]
        )
        print_json(
            {
                "set": name,
                "faces": len(margins),
                "refused": int((margins <= 0).sum()),
                "least_margin": round(float(margins.min()), 1),
            }
        )
    if out:
        save_wood_check(layer, out)


if __name__ == "__main__":
    typer.run(main)

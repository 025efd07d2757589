"""The method of Fang et al. (2023) and their comparisons, on the splits of their protocol."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import fang_baselines as baselines
import numpy as np
import typer
from leaves_data import distinct_photos

from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import Specimen, read_specimen
from endgrain.leaves.protocol import Outcome, Split, draw_split, summary, train_on
from endgrain.leaves.recipe import Recipe

CASES = (5, 10)
HEADER = "| Method | F1, 5 known | Accuracy | Kappa | F1, 10 known | Accuracy | Kappa |\n" + "|---" * 7 + "|"
Rows = Iterator[tuple[str, Outcome]]


def tuned(folder: Path, paths: list[Path], splits: list[Split], recipe: Recipe) -> Rows:
    backbone = backbone_for(recipe)
    leaves = [read_specimen(folder, path, backbone.observe) for path in track(paths, "ResNet-50")]
    seen = np.stack([leaf.observation for leaf in leaves if isinstance(leaf, Specimen)])
    for split in track(splits, "Fine-tuning"):
        model = train_on(split, backbone, leaves)
        values = backbone.features(seen)
        train, test = (backbone.logits(values[rows]) for rows in (split.train, split.test))
        yield "Fine-tuned ResNet-50, weighted SVDD", Outcome.of(split, model.evidence(values[split.test]))
        for name, method in baselines.ON_CLASS_LAYER.items():
            yield name, Outcome.of(split, method(train, split.labels[split.train], test))


def hand_made(paths: list[Path], splits: list[Split]) -> Rows:
    for kind, describe in (("LBP", baselines.lbp_features), ("HOG", baselines.hog_features)):
        features = np.stack([describe(path.read_bytes()) for path in paths])
        for split in splits:
            for name, method in baselines.ON_HAND_MADE_FEATURES.items():
                evidence = method(features[split.train], split.labels[split.train], features[split.test])
                yield f"{kind}, {name}", Outcome.of(split, evidence)


def print_rows(rows: Rows) -> None:
    outcomes: dict[str, list[Outcome]] = {}
    for name, outcome in rows:
        outcomes.setdefault(name, []).append(outcome)
    for name, own in outcomes.items():
        cells = []
        for case in CASES:
            mean, worst = summary([each for each in own if len(each.split.known) == case]).values()
            cells.append(
                f"{mean['f1']:.3f} ({worst['f1']:.3f}) | {mean['accuracy']:.3f} | {mean['kappa']:.3f}"
            )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(
    folder: Annotated[Path, typer.Argument(help="The Swedish Leaf Dataset, in a folder a species.")],
    splits: int = 10,
    epochs: int = Recipe.epochs,
    tuned_blocks: int = Recipe.tuned_blocks,
) -> None:
    start_models()
    paths = distinct_photos(folder)
    species = [path.parent.name for path in paths]
    drawn = [draw_split(species, case, seed) for case in CASES for seed in range(splits)]
    print(HEADER)
    print_rows(tuned(folder, paths, drawn, Recipe("resnet50-tuned", "weighted-svdd", epochs, tuned_blocks)))
    print_rows(hand_made(paths, drawn))


if __name__ == "__main__":
    typer.run(main)

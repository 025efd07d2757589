"""The method of Fang et al. (2023) and their comparisons, on the splits of their protocol."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import fang_baselines as baselines
import numpy as np
import typer
from leaves_data import distinct_photos

from endgrain.basics.arrays import Array
from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.leaves.backbones.tuned import TunedResNet
from endgrain.leaves.collection import Specimen, read_specimen
from endgrain.leaves.examples import Examples
from endgrain.leaves.gates import svdd
from endgrain.leaves.gates.base import ranked_by
from endgrain.leaves.protocol import LeafSplit, TrialResult, draw_split, summary, train_on
from endgrain.leaves.recipe import Recipe
from endgrain.vision.pretrained import RESNET

CASES = (5, 10)
HEADER = "| Method | F1, 5 known | Accuracy | Kappa | F1, 10 known | Accuracy | Kappa |\n" + "|---" * 7 + "|"
Rows = Iterator[tuple[str, TrialResult]]


class RadiusOfTrainingLeaves(svdd.WeightedSvdd):
    """As in a plain SVDD, the sphere leaves out one in `cost` of the leaves that made it."""

    def __init__(self, examples: Examples) -> None:
        super().__init__(examples)
        self._edge += np.quantile(self.evidence(examples.features).max(axis=1), 1 / self.kernel.cost) / 2


def tuned(folder: Path, paths: list[Path], splits: list[LeafSplit], backbone: TunedResNet) -> Rows:
    leaves = [read_specimen(folder, path, backbone.observe) for path in track(paths, "ResNet-50")]
    seen = np.stack([leaf.observation for leaf in leaves if isinstance(leaf, Specimen)])
    for split in track(splits, "Fine-tuning"):
        model = train_on(split, backbone, leaves)
        values = backbone.features(seen)
        train, test = (backbone.logits(values[rows]) for rows in (split.train, split.test))
        yield "Fang et al., as run here", TrialResult.of(split, model.evidence(values[split.test]))
        for name, scores in with_a_step_undone(split, values):
            yield name, TrialResult.of(split, ranked_by(test, scores.max(axis=1)))
        for name, method in baselines.ON_CLASS_LAYER.items():
            yield name, TrialResult.of(split, method(train, split.labels[split.train], test))


def with_a_step_undone(split: LeafSplit, values: Array) -> Iterator[tuple[str, Array]]:
    train, labels, test = values[split.train], split.labels[split.train], values[split.test]
    yield (
        "With the radius of the training leaves",
        baselines.svdd(train, labels, test, RadiusOfTrainingLeaves),
    )
    variants = {
        "With no damping": {"DAMPING": np.inf},
        "With gamma 0.5 and cost 7.5, in place of the search": {"GRID": [svdd.Kernel(0.5, 7.5)]},
    }
    for name, constants in variants.items():
        with patch.multiple(svdd, **constants):
            evidence = baselines.weighted_svdd(train, labels, test)
        yield name, evidence
    yield "With equal weights", baselines.svdd(train, labels, test)


def hand_made(paths: list[Path], splits: list[LeafSplit]) -> Rows:
    for kind, describe in (("LBP", baselines.lbp_features), ("HOG", baselines.hog_features)):
        features = np.stack([describe(path.read_bytes()) for path in paths])
        for split in splits:
            for name, method in baselines.ON_HAND_MADE_FEATURES.items():
                evidence = method(features[split.train], split.labels[split.train], features[split.test])
                yield f"{kind}, {name}", TrialResult.of(split, evidence)


def print_rows(rows: Rows) -> None:
    outcomes: dict[str, list[TrialResult]] = {}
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
    timm_weights: Annotated[bool, typer.Option(help=f"Tune {RESNET}, and leave out LBP and HOG.")] = False,
) -> None:
    start_models()
    paths = distinct_photos(folder)
    species = [path.parent.name for path in paths]
    drawn = [draw_split(species, case, seed) for case in CASES for seed in range(splits)]
    print(HEADER)
    backbone = TunedResNet(Recipe("resnet50-tuned", "weighted-svdd", epochs, tuned_blocks))
    if timm_weights:
        backbone.published = RESNET
    print_rows(tuned(folder, paths, drawn, backbone))
    if not timm_weights:
        print_rows(hand_made(paths, drawn))


if __name__ == "__main__":
    typer.run(main)

"""The leaf tables. The leaves that settings were chosen on may teach, and are never tested."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from leaves_data import EARLY, Source, pasted, props_of
from leaves_restage import restaged

from endgrain.cli.runtime import start_models
from endgrain.custody.linking.ledger import CONFIDENT
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.protocol import LeafSplit, TrialResult, draw_split, examine, summary, train_on
from endgrain.leaves.recipe import Recipe
from endgrain.leaves.subject import cut_out
from endgrain.simulate.leaf_scenes import Setting

LATE = 24
"""Of each species' late phone photos, so that the one with twice as many counts no more than the others."""
Rows = Iterator[tuple[str, Sequence[TrialResult]]]


def swedish_splits(source: Source, known: int, splits: int, taught: int | None = None) -> list[LeafSplit]:
    drawn = [draw_split(source.species.tolist(), known, seed, taught) for seed in range(splits)]
    return [replace(split, test=split.test[~source.for_settings[split.test]]) for split in drawn]


def swedish(source: Source, splits: int) -> Rows:
    leaves = source.leaves(np.arange(len(source.paths)))
    for taught in (60, 10):
        for known in (5, 10):
            drawn = swedish_splits(source, known, splits, taught)
            outcomes = [examine(train_on(split, source.backbone, leaves), split, leaves) for split in drawn]
            yield f"Swedish, {known} known, {taught} a species", outcomes


def swedish_restaged(source: Source, splits: int) -> Rows:
    """Trained on scans, and tested on a third of the leaves."""
    scans, rows = source.leaves(np.arange(len(source.paths))), np.flatnonzero(source.places % 3 == 1)
    photos = source.leaves(rows, "restaged", restaged)
    for known in (5, 10):
        drawn = [
            replace(each, test=np.intersect1d(each.test, rows))
            for each in swedish_splits(source, known, splits)
        ]
        outcomes = [examine(train_on(split, source.backbone, scans), split, photos) for split in drawn]
        yield f"Swedish restaged, {known} known", outcomes


def phone(source: Source, splits: int) -> Rows:
    is_late = ~source.for_settings & (source.places < EARLY + LATE)
    leaves = source.leaves(np.flatnonzero(source.for_settings | is_late))
    for taught in (EARLY, 10):
        drawn = [source.early_against_late(seed, taught, is_late) for seed in range(splits)]
        outcomes = [examine(train_on(split, source.backbone, leaves), split, leaves) for split in drawn]
        yield f"Phone, {taught} a species", outcomes


def scenes(source: Source, splits: int, data: Path) -> Rows:
    """Trained on paper. Every second late leaf is pasted before foliage that the finder has not seen."""
    tested = ~source.for_settings & (source.places < EARLY + LATE) & (source.places % 2 == 0)
    on_paper = source.leaves(np.flatnonzero(source.for_settings))
    drawn = [source.early_against_late(seed, EARLY, tested) for seed in range(splits)]
    models = [train_on(split, source.backbone, on_paper) for split in drawn]
    props = props_of(data, held_out=True)
    for setting in (Setting.HAND, Setting.FLOOR, Setting.TWIG):
        photos = source.leaves(np.flatnonzero(tested), setting, partial(pasted, [setting], props))
        yield f"Pasted, {setting}", [examine(*pair, photos) for pair in zip(models, drawn, strict=True)]


def print_leafless(data: Path) -> None:
    """Of photos that the finder has not seen."""
    folders = {"not-wood": 2, "logs/piles/test": 1, "logs/faces/test": 3, "logs/oak/sawmill": 1}
    for folder, step in folders.items():
        paths, refused = sorted((data / folder).glob("*.jpg"))[step - 1 :: step], 0
        for path in paths:
            try:
                cut_out(path.read_bytes())
            except NoLeaf:
                refused += 1
        print(f"{folder}: no leaf in {refused} of {len(paths)}")


def print_rows(rows: Rows) -> None:
    for name, outcomes in rows:
        mean, worst = summary(outcomes).values()
        is_right = [
            (each.named == each.split.labels[each.split.test])[each.scores >= CONFIDENT] for each in outcomes
        ]
        cells = [mean["f1"], worst["f1"], mean["precision"], mean["recall"], np.concatenate(is_right).mean()]
        print(f"| {name} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


def main(
    data: Annotated[Path, typer.Argument(help="It holds leaves/swedish, leaves/phone and leaves/studio.")],
    cache: Annotated[Path, typer.Option(help="Keeps the features. Empty it when their code changes.")],
    only: Annotated[
        list[str] | None, typer.Option(help="phone, swedish, restaged, scenes or leafless.")
    ] = None,
    splits: int = 20,
    backbone: str = Recipe.backbone,
) -> None:
    start_models()
    scans, photos = (Source(data, name, cache, Recipe(backbone)) for name in ("swedish", "phone"))
    groups = {"phone": phone(photos, splits), "swedish": swedish(scans, splits)}
    groups |= {"restaged": swedish_restaged(scans, splits), "scenes": scenes(photos, splits, data)}
    print(
        "| Test | F1 | Worst F1 | Precision | Recall | Precision when confident |\n|---|---|---|---|---|---|"
    )
    for name in only or [*groups, "leafless"]:
        print_leafless(data) if name == "leafless" else print_rows(groups[name])


if __name__ == "__main__":
    typer.run(main)

"""The leaf tables. The leaves that settings were chosen on may teach, and are never tested."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from leaves_data import EARLY, Source, field_species, pasted, props_of
from leaves_restage import restaged

from endgrain.basics.arrays import Array
from endgrain.custody.linking.ledger import CONFIDENT
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.collection import Skipped, Specimen
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.gates.scenes import SceneGate
from endgrain.leaves.gates.two_views import split_views
from endgrain.leaves.protocol import UNKNOWN, LeafSplit, TrialResult, draw_split, examine, summary, train_on
from endgrain.leaves.recipe import Recipe
from endgrain.leaves.scenery import shipped_scenery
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
    for taught in (EARLY, 10, 3):
        drawn = [source.early_against_late(seed, taught, is_late) for seed in range(splits)]
        outcomes = [examine(train_on(split, source.backbone, leaves), split, leaves) for split in drawn]
        yield f"Phone, {taught} a species", outcomes


def field(source: Source, splits: int, species: list[str]) -> Rows:
    """Six species are taught from three photos each. Their others are tested, and those of four more."""
    rows = np.flatnonzero(np.isin(source.species, species))
    leaves, outcomes = source.leaves(np.arange(len(source.paths))), []
    print(f"field: no leaf in {sum(isinstance(each, Skipped) for each in leaves)} of {len(leaves)}")
    for rng in map(np.random.default_rng, range(splits)):
        known = sorted(rng.permutation(species)[:6].tolist())
        labels = np.array([known.index(name) if name in known else UNKNOWN for name in source.species])
        usable = np.array([isinstance(each, Specimen) for each in leaves])
        train = np.concatenate(
            [rng.permutation(np.flatnonzero(usable & (labels == n)))[:3] for n in range(6)]
        )
        split = LeafSplit(known, train, np.setdiff1d(rows, train), labels)
        outcomes.append(examine(train_on(split, source.backbone, leaves), split, leaves))
    yield "Field, 3 a species", outcomes


def print_other_photographers(taught: Source, asked: Source) -> None:
    """Whether a species has been learnt, and not the day's light: the closest of all the field's species."""

    def scenes_of(source: Source, rows: Array) -> Array:
        found = [each.observation for each in source.leaves(rows) if isinstance(each, Specimen)]
        return split_views(np.stack(found))[1]

    species = np.unique(taught.species)
    gate = SceneGate(
        [scenes_of(taught, np.flatnonzero(taught.species == name)) for name in species],
        shipped_scenery().strangers,
    )
    rows = np.flatnonzero(np.isin(asked.species, species))
    closest = species[gate.evidence(scenes_of(asked, rows)).argmax(axis=1)]
    print(f"twigs: {(closest == asked.species[rows]).sum()} of {len(rows)} among {len(species)} species")


def pasted_scenes(source: Source, splits: int, data: Path) -> Rows:
    """Trained on paper. Every second late leaf is pasted before foliage that the finder has not seen."""
    tested = ~source.for_settings & (source.places < EARLY + LATE) & (source.places % 2 == 0)
    on_paper = source.leaves(np.flatnonzero(source.for_settings))
    paste = partial(pasted, [Setting.HAND, Setting.FLOOR, Setting.TWIG], props_of(data, held_out=True))
    photos = source.leaves(np.flatnonzero(tested), "pasted", paste)
    drawn = [source.early_against_late(seed, EARLY, tested) for seed in range(splits)]
    yield "Pasted", [examine(train_on(split, source.backbone, on_paper), split, photos) for split in drawn]


def print_leafless(data: Path, backbone: Backbone) -> None:
    """Of photos that no network has been taught with."""
    folders = {"not-wood": 2, "logs/piles/test": 1, "logs/faces/test": 3, "logs/oak/sawmill": 1}
    for folder, step in folders.items():
        paths, refused = sorted((data / folder).glob("*.jpg"))[step - 1 :: step], 0
        for path in paths:
            try:
                backbone.observe(path.read_bytes())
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
    data: Annotated[Path, typer.Argument(help="It holds the folders of leaves.")],
    cache: Annotated[Path, typer.Option(help="Keeps the features. Empty it when their code changes.")],
    only: Annotated[
        list[str] | None, typer.Option(help="phone, swedish, restaged, field, twigs, pasted or leafless.")
    ] = None,
    splits: int = 20,
    backbone: str = Recipe.backbone,
) -> None:
    scans, photos, outdoors, twigs = (
        Source(data, name, cache, Recipe(backbone)) for name in ("swedish", "phone", "field", "twigs")
    )
    groups = {
        "phone": lambda: print_rows(phone(photos, splits)),
        "swedish": lambda: print_rows(swedish(scans, splits)),
        "restaged": lambda: print_rows(swedish_restaged(scans, splits)),
        "field": lambda: print_rows(field(outdoors, splits, field_species(data))),
        "pasted": lambda: print_rows(pasted_scenes(photos, splits, data)),
        "twigs": lambda: print_other_photographers(outdoors, twigs),
        "leafless": lambda: print_leafless(data, scans.backbone),
    }
    print(
        "| Test | F1 | Worst F1 | Precision | Recall | Precision when confident |\n|---|---|---|---|---|---|"
    )
    for name in only or groups:
        groups[name]()


if __name__ == "__main__":
    typer.run(main)

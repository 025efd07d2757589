"""Fits the weights of the default leaf gate, on the leaves that are set aside for choosing settings."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import typer
from leaves_data import Source, pasted, props_of
from leaves_restage import restaged
from sklearn.linear_model import LogisticRegression

from endgrain.arrays import Array
from endgrain.cli.runtime import start_models
from endgrain.leaves.collection import Skipped, Specimen
from endgrain.leaves.gates.strangers import WEIGHTS, ResidualAmongStrangers
from endgrain.leaves.protocol import UNKNOWN, Split, train_on
from endgrain.leaves.recipe import Recipe
from endgrain.simulate.leaf_scenes import Setting

SEEDS = range(100, 140)
Leaves = Sequence[Specimen | Skipped]


def scan_split(source: Source, known: int, taught: int, seed: int) -> Split:
    rng = np.random.default_rng([seed, known])
    names = sorted(rng.permutation(np.unique(source.species))[:known].tolist())
    labels = np.array([names.index(name) if name in names else UNKNOWN for name in source.species])
    own = (np.flatnonzero((labels == label) & source.for_settings) for label in range(known))
    train = np.concatenate([rng.permutation(rows)[:taught] for rows in own])
    return Split(names, train, np.setdiff1d(np.flatnonzero(source.for_settings), train), labels)


def cases(source: Source, split: Split, leaves: Sequence[Leaves], strangers_count: float) -> Iterator[Array]:
    """Rows of a leaf's terms, whether its name is right, and how much it counts."""
    gate = train_on(split, source.backbone, leaves[0]).gate
    assert isinstance(gate, ResidualAmongStrangers)
    for each in leaves:
        found = {row: leaf.observation for row in split.test if isinstance(leaf := each[row], Specimen)}
        preferences, terms = gate.terms(np.stack(list(found.values())))
        truth = split.labels[list(found)]
        counts = np.where(truth == UNKNOWN, strangers_count, 1)
        yield np.stack(
            [*(terms[name] for name in WEIGHTS), preferences.argmax(axis=1) == truth, counts], axis=1
        )


def main(data: Path, cache: Path) -> None:
    start_models()
    scans, photos = (Source(data, name, cache, Recipe()) for name in ("swedish", "phone"))
    of_scans, of_photos = (np.flatnonzero(source.for_settings) for source in (scans, photos))
    scanned = [scans.leaves(of_scans), scans.leaves(of_scans[::2], "restaged", restaged)]
    paste = partial(pasted, [Setting.HAND, Setting.FLOOR, Setting.TWIG], props_of(data, held_out=False))
    taken = [photos.leaves(of_photos), photos.leaves(of_photos[photos.places[of_photos] >= 20], "any", paste)]
    rows: list[Array] = []
    for seed in SEEDS:
        for taught, styles in ((10, 1), (20, 2)):
            for known in (5, 10):  # the unknown count as much as in the paper's protocol
                rows += cases(
                    scans, scan_split(scans, known, taught, seed), scanned[:styles], (25 - taught) / 5
                )
            later = photos.for_settings & (photos.places >= taught)
            rows += cases(photos, photos.early_against_late(seed, taught, later), taken[:styles], 1)
    table = np.concatenate(rows)
    fit = LogisticRegression(C=3, max_iter=1000).fit(table[:, :-3], table[:, -2], table[:, -1])
    print(dict(zip(WEIGHTS, np.r_[fit.coef_[0], fit.intercept_].round(1).tolist(), strict=True)))


if __name__ == "__main__":
    typer.run(main)

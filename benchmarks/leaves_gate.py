"""Fits the weights of the default gate for cut-outs, on the leaves that are set aside for settings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer
from leaves_data import Source, pasted, props_of
from leaves_restage import restaged
from sklearn.linear_model import LogisticRegression

from endgrain.basics.arrays import Array
from endgrain.cli.runtime import start_models
from endgrain.leaves.collection import Skipped, Specimen
from endgrain.leaves.gates.two_views import CutoutGate, TwoViewGate, split_views
from endgrain.leaves.protocol import LeafSplit, draw_split, train_on
from endgrain.leaves.recipe import Recipe
from endgrain.leaves.scenery import Kind
from endgrain.simulate.leaf_scenes import Setting

PRECISION = 0.98
SEEDS = range(100, 200)
Leaves = Sequence[Specimen | Skipped]


def scan_split(source: Source, known: int, taught: int, seed: int) -> LeafSplit:
    """Any leaf may teach, and only those that are set aside are asked about."""
    split = draw_split(source.species.tolist(), known, seed, taught)
    return replace(split, test=split.test[source.for_settings[split.test]])


def cases(source: Source, split: LeafSplit, leaves: Sequence[Leaves]) -> Iterator[Array]:
    """Rows of a leaf's terms, and whether its name is right."""
    gate = train_on(split, source.backbone, leaves[0]).gate
    assert isinstance(gate, TwoViewGate)
    assert gate.cutouts
    for each in leaves:
        found = {row: leaf.observation for row in split.test if isinstance(leaf := each[row], Specimen)}
        cutouts, _, kinds = split_views(np.stack(list(found.values())))
        preferences, terms = gate.cutouts.terms(cutouts)
        is_right = gate.with_cutouts[preferences.argmax(axis=1)] == split.labels[list(found)]
        yield np.stack([*(terms[name] for name in CutoutGate.weights), is_right], axis=1)[kinds != Kind.UNCUT]


def main(data: Path, cache: Path) -> None:
    start_models()
    scans, photos = (Source(data, name, cache, Recipe()) for name in ("swedish", "phone"))
    of_scans, of_photos = (np.flatnonzero(source.for_settings) for source in (scans, photos))
    scanned = [scans.leaves(np.arange(len(scans.paths))), scans.leaves(of_scans[::2], "restaged", restaged)]
    paste = partial(pasted, [Setting.HAND, Setting.FLOOR, Setting.TWIG], props_of(data, held_out=False))
    taken = [photos.leaves(of_photos), photos.leaves(of_photos[photos.places[of_photos] >= 20], "any", paste)]
    rows: list[Array] = []
    for seed in SEEDS:
        for taught, styles in ((10, 1), (60, 2)):
            for known in (5, 10):
                rows += cases(scans, scan_split(scans, known, taught, seed), scanned[:styles])
        for taught, styles in ((10, 1), (20, 2)):
            later = photos.for_settings & (photos.places >= taught)
            rows += cases(photos, photos.early_against_late(seed, taught, later), taken[:styles])
    table = np.concatenate(rows)
    fit = LogisticRegression(C=3, max_iter=1000).fit(table[:, :-2], table[:, -1])
    print(dict(zip(CutoutGate.weights, np.r_[fit.coef_[0], fit.intercept_].round(1).tolist(), strict=True)))
    odds = fit.decision_function(table[:, :-2])
    caution = next(each for each in np.arange(-2, 4, 0.1) if table[odds >= each, -1].mean() >= PRECISION)
    print(f"caution = {caution:.1f}")


if __name__ == "__main__":
    typer.run(main)

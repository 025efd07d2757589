"""The leaf table: the default model on the splits of the open-set protocol."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from leaves_data import cached, distinct_photos, restaged_leaf

from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import Skipped, Specimen, read_specimen
from endgrain.leaves.protocol import Outcome, Split, draw_split, examine, summary, train_on
from endgrain.leaves.recipe import Recipe

CASES = (5, 10)
Rows = Iterator[tuple[str, Outcome]]


class Bench:
    def __init__(self, folder: Path, cache: Path, splits: int) -> None:
        self.folder, self.cache, self.paths = folder, cache, distinct_photos(folder)
        self.species = [path.parent.name for path in self.paths]
        self.draws = [(case, seed) for case in CASES for seed in range(splits)]

    def splits(self, per_species: int | None = None) -> list[Split]:
        return [draw_split(self.species, *draw, per_species) for draw in self.draws]

    def default(self) -> Rows:
        backbone, leaves = backbone_for(Recipe()), self._default_leaves()
        for split, few in zip(self.splits(), self.splits(per_species=10), strict=True):
            for name, each in (("Default", split), ("Default, 10 training leaves a species", few)):
                yield name, examine(train_on(each, backbone, leaves), each, leaves)

    def restaged(self, style: str, every: int) -> Rows:
        """Trained on scans, and tested on every `every`th leaf both as scanned and as restaged."""
        backbone, scans = backbone_for(Recipe()), self._default_leaves()
        photos = list(scans)
        for row in track(range(0, len(scans), every), "Restaging"):
            restage = partial(restaged_leaf, self.paths[row], row, backbone, style == "harsh")
            photos[row] = cached(self.cache / style / f"{row}.pickle", restage)
        for split in self.splits():
            model, part = (
                train_on(split, backbone, scans),
                replace(split, test=split.test[split.test % every == 0]),
            )
            yield "As scanned", examine(model, part, scans)
            yield f"Restaged, {style}", examine(model, part, photos)

    def _default_leaves(self) -> list[Specimen | Skipped]:
        observe = backbone_for(Recipe()).observe
        read = (read_specimen(self.folder, path, observe, with_copy=True) for path in self.paths)
        return cached(self.cache / "default.pickle", lambda: list(track(read, "Default", len(self.paths))))


def print_rows(rows: Rows) -> None:
    outcomes: dict[str, list[Outcome]] = {}
    for name, outcome in rows:
        outcomes.setdefault(name, []).append(outcome)
    for name, own in outcomes.items():
        cells = []
        for case in CASES:
            mean, worst = summary([each for each in own if len(each.split.known) == case]).values()
            cells += [mean["f1"], worst["f1"], mean["accuracy"], mean["kappa"], mean["auroc"]]
        print(f"| {name} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


def main(
    folder: Annotated[Path, typer.Argument(help="The Swedish Leaf Dataset, in a folder a species.")],
    cache: Annotated[Path, typer.Option(help="Keeps the features. Empty it when their code changes.")],
    only: Annotated[list[str] | None, typer.Option(help="default, plain or harsh.")] = None,
    splits: int = 10,
    every: Annotated[int, typer.Option(help="Restage only every so many leaves.")] = 1,
) -> None:
    start_models()
    bench = Bench(folder, cache, splits)
    groups = {"default": bench.default()}
    groups |= {style: bench.restaged(style, every) for style in ("plain", "harsh")}
    titles = [
        f"{title}, {case} known"
        for case in CASES
        for title in ("F1", "Worst F1", "Accuracy", "Kappa", "AUROC")
    ]
    print(f"| Method | {' | '.join(titles)} |\n{'|---' * (len(titles) + 1)}|")
    for name in only or groups:
        print_rows(groups[name])


if __name__ == "__main__":
    typer.run(main)

"""`endgrain leaf evaluate`: the leaf paper's protocol."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from endgrain.basics.errors import EndgrainError
from endgrain.cli.leaf.reading import (
    BackboneName,
    Blocks,
    Epochs,
    Folder,
    GateName,
    observed,
    species_photos,
    start_backbone,
)
from endgrain.cli.output import JsonOption, console, print_json, say, track
from endgrain.leaves.recipe import MIN_PHOTOS, Recipe


def evaluate(
    folder: Folder,
    known: Annotated[
        list[int] | None, typer.Option(min=2, help="How many species to teach. Default: a third, two thirds.")
    ] = None,
    splits: Annotated[int, typer.Option(min=1, help="How many random choices of those species.")] = 10,
    per_species: Annotated[
        int | None, typer.Option(min=MIN_PHOTOS, help="Train on at most this many.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The first split's seed.")] = 0,
    report: Annotated[Path, typer.Option(file_okay=False, help="The folder for the plots.")] = Path(
        "evaluation"
    ),
    backbone_name: BackboneName = Recipe.backbone,
    gate_name: GateName = Recipe.gate,
    epochs: Epochs = Recipe.epochs,
    tuned_blocks: Blocks = Recipe.tuned_blocks,
    as_json: JsonOption = False,
) -> None:
    """Teach some of the species, and measure how they are named and how the others are refused."""
    from endgrain.leaves import protocol
    from endgrain.leaves.collection import check_enough, distinct
    from endgrain.leaves.confusion import plot_confusion

    photos = {
        path: name
        for path, name in species_photos(folder).items()
        if path.parent.resolve() != report.resolve()
    }
    count = len(set(photos.values()))
    cases = known or sorted({max(2, round(count * share)) for share in (1 / 3, 2 / 3)})
    if max(cases) >= count:
        raise EndgrainError(f"Teaching {max(cases)} species leaves none unknown: {folder} has {count}.")
    recipe = Recipe(backbone_name, gate_name, epochs, tuned_blocks)
    check_enough(Counter(photos.values()), protocol.least_to_split(recipe))
    if per_species and per_species < recipe.least_photos:
        raise EndgrainError(f"This backbone and gate need --per-species {recipe.least_photos} or more.")
    backbone = start_backbone(recipe)
    report.mkdir(parents=True, exist_ok=True)
    leaves = distinct(observed(folder, list(photos), backbone, range(len(photos))))
    species = [each.species for each in leaves]
    table = Table("Known", "", *protocol.MEASURES, caption=f"{splits} splits of {len(leaves)} photos")
    for case in cases:
        drawn = [protocol.draw_split(species, case, seed + n, per_species) for n in range(splits)]
        outcomes = [
            protocol.examine(protocol.train_on(split, backbone, leaves), split, leaves)
            for split in track(drawn, f"{case} known species")
        ]
        plot_confusion(outcomes, species, report / f"leaf-confusion-{case}.png")
        summary = protocol.summary(outcomes)
        for title, figures in summary.items():
            table.add_row(f"{case} of {count}", title, *(f"{value:.3f}" for value in figures.values()))
        if as_json:
            print_json({"known": case, "unknown": count - case, "splits": splits, **summary})
    if not as_json:
        console.print(table)
    say(f"The confusion plots are in {report}")

"""`endgrain leaf train`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import printable
from endgrain.cli.files import whole_file
from endgrain.cli.leaf.reading import (
    BackboneName,
    Blocks,
    Epochs,
    Folder,
    GateName,
    load_model,
    observed,
    species_photos,
    start_backbone,
)
from endgrain.cli.leaf.service import store_model
from endgrain.cli.output import JsonOption, console, print_json
from endgrain.leaves.recipe import Recipe


def train(
    folder: Folder,
    model: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The file to write. Without it, the system stores it.")
    ] = None,
    extend: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Add to this model, keeping its backbone and gate."),
    ] = None,
    backbone_name: BackboneName = Recipe.backbone,
    gate_name: GateName = Recipe.gate,
    epochs: Epochs = Recipe.epochs,
    tuned_blocks: Blocks = Recipe.tuned_blocks,
    as_json: JsonOption = False,
) -> None:
    """Learn the species in FOLDER/<species>/, from 3 or more photos of each."""
    from endgrain.leaves.format import describe_model

    if model:
        _check_replaceable(model)
    photos = species_photos(folder)
    from endgrain.leaves.collection import Specimen, check_enough, worth_copying
    from endgrain.leaves.model import LeafModel

    base = load_model(extend) if extend else None
    backbone = (
        base.backbone if base else start_backbone(Recipe(backbone_name, gate_name, epochs, tuned_blocks))
    )
    earlier = base.specimens() if base else []
    offered = Counter([*(each.species for each in earlier), *photos.values()])
    check_enough(offered, least := backbone.recipe.least_photos)
    leaves = observed(folder, list(photos), backbone, worth_copying(list(photos.values())))
    specimens = earlier + [each for each in leaves if isinstance(each, Specimen)]
    check_enough(Counter({name: sum(each.species == name for each in specimens) for name in offered}), least)
    data = LeafModel.train(backbone, specimens).to_bytes()
    if model:
        with whole_file(model) as file:
            file.write(data)
    else:
        store_model(data)
    (print_json if as_json else _show_model)(describe_model(data))


def _check_replaceable(path: Path) -> None:
    from endgrain.leaves.format import looks_like_model

    if path.exists() and path.stat().st_size and not looks_like_model(path.read_bytes()):
        raise EndgrainError(f"{path} exists and is not a leaf model, so it will not be overwritten.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _show_model(facts: dict[str, Any]) -> None:
    table = Table("Species", "Photos", "Expected to be named", "Mistaken for")
    for row in facts["report"]:
        mistakes = ", ".join(f"{name} ({count})" for name, count in row["mistaken_for"].items())
        table.add_row(
            printable(row["species"]), str(row["photos"]), f"{row['accepted']:.0%}", printable(mistakes)
        )
    console.print(table)
    named = sum(row["accepted"] * row["photos"] for row in facts["report"]) / facts["photos"]
    console.print(
        f"Model {facts['version']} names {named:.0%} of its training leaves when they are held out."
    )

"""The options, models and photos that the leaf commands start from."""

from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.files import read_all
from endgrain.cli.output import say
from endgrain.cli.runtime import start_models
from endgrain.ingest.files import files_in
from endgrain.leaves.recipe import RESNET_BLOCKS, Recipe

if TYPE_CHECKING:
    from endgrain.leaves.backbones.base import Backbone
    from endgrain.leaves.collection import Skipped, Specimen
    from endgrain.leaves.model import LeafModel

Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Photos in a folder a species.")]
BackboneName = Annotated[
    str,
    typer.Option(
        "--backbone",
        help="dinov2-two-views, dinov2-leaves, "
        "dinov2-mobilenet, dinov2, mobilenet, resnet50, resnet50-tuned.",
    ),
]
GateName = Annotated[str, typer.Option("--gate", help="residual, svdd or weighted-svdd.")]
Epochs = Annotated[int, typer.Option(min=1, help="For resnet50-tuned.")]
Blocks = Annotated[int, typer.Option(min=0, max=RESNET_BLOCKS, help="How many of its last blocks to tune.")]


def start_backbone(recipe: Recipe) -> "Backbone":
    from endgrain.leaves.backbones import backbone_for
    from endgrain.leaves.gates import gate_for

    gate_for(recipe)  # a misspelt name should fail before the photos are read
    start_models()
    return backbone_for(recipe)


def load_model(path: Path) -> "LeafModel":
    if not path.exists():
        raise EndgrainError(f"There is no model at {path}. Make one: endgrain leaf train DIR --model {path}")
    from endgrain.leaves.model import LeafModel

    start_models()
    return LeafModel.from_bytes(path.read_bytes())


def species_photos(folder: Path) -> dict[Path, str]:
    paths = list(files_in(folder))
    photos = {path: path.relative_to(folder).parts[0] for path in paths if path.parent != folder}
    if not photos:
        raise EndgrainError(f"{folder} needs a folder of photos for each species.")
    if len(photos) < len(paths):
        say(f"Files that are in no species' folder are left out: {len(paths) - len(photos)}.", "yellow")
    return photos


def observed(
    folder: Path, paths: list[Path], backbone: "Backbone", copied: Container[int]
) -> list["Specimen | Skipped"]:
    import torch

    from endgrain.leaves.collection import Skipped, read_specimen

    copied = () if backbone.learns else copied
    threads = torch.get_num_threads()
    start_models(threads=1)  # a photo a thread keeps the cores busier than threads within a photo
    leaves = read_all(
        lambda at: read_specimen(folder, paths[at], backbone.observe, at in copied),
        range(len(paths)),
        "Reading leaves",
        threads,
    )
    start_models()
    for each in leaves:
        if isinstance(each, Skipped):
            say(f"Cannot learn from {each.name}: {each.reason}", "yellow")
    return leaves

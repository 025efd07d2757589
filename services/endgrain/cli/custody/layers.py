"""The commands that import, list and remove map layers."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.custody.asking import (
    PANEL,
    WhoOption,
    WhyOption,
    checked_name,
    connected,
    read_records,
    show,
)
from endgrain.cli.custody.imports import read_with_parts
from endgrain.cli.output import JsonOption, say
from endgrain.cli.tables import print_table
from endgrain.custody.formats.faults import blaming
from endgrain.custody.land.words import LARGEST_LAYER_FILE, LayerKind

if TYPE_CHECKING:
    from endgrain.custody.land.layers import Layer

layer = typer.Typer(no_args_is_help=True, help="Keep the maps of protected areas and forest loss.")


def register(app: typer.Typer) -> None:
    app.add_typer(layer, name="layer", rich_help_panel=PANEL)


@layer.command("import")
def import_layer(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Polygons or a GeoTIFF.")],
    kind: Annotated[LayerKind, typer.Option(case_sensitive=False)],
    name: Annotated[
        str | None, typer.Option(callback=checked_name, help="Left out, it is the file's.")
    ] = None,
    least_value: Annotated[
        float | None,
        typer.Option(help="The least that counts in a GeoTIFF: 21 if 1 stands for loss in 2001."),
    ] = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Import a layer that plots are held against. It replaces a layer of the same name."""
    from endgrain.custody.land import layers

    with blaming("An option is wrong"):
        asked = layers.NewLayer(kind=kind, name=name, least_value=least_value)
    path, data = read_with_parts(file, LARGEST_LAYER_FILE + 1)
    imported = layers.import_layer(connected().database, data, path, asked, who)
    show([imported], as_json, _show_layers)
    for note in imported.notes:
        say(note, "yellow")
    say(f"The layer {imported.name} is {'replaced' if imported.replaced else 'imported'}.")


@layer.command("list")
def list_layers(as_json: JsonOption = False) -> None:
    """List the layers."""
    from endgrain.custody.land import layers

    with read_records() as connection:
        show(layers.list_layers(connection), as_json, _show_layers)


@layer.command()
def remove(
    name: Annotated[str, typer.Argument(callback=checked_name)],
    why: WhyOption,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Remove a layer."""
    from endgrain.custody.land import layers

    removed = layers.remove_layer(connected().database, name, who, why)
    show([removed], as_json, lambda _: say(f"The layer {removed.name} is removed."))


def _show_layers(layers: Iterable["Layer"]) -> None:
    print_table(
        ("Layer", "Kind", "Holds", "File", "Read as", "Who", "When"),
        (
            (
                each.name,
                each.kind,
                _contents(each),
                each.file,
                each.form,
                each.imported_by,
                each.imported_at.isoformat(" ", "minutes"),
            )
            for each in layers
        ),
        "There are no layers.",
    )


def _contents(layer: "Layer") -> str:
    if layer.pixels:
        return f"pixels: {layer.pixels:,}, with values from {layer.least_value:g} to {layer.greatest_value:g}"
    return f"polygons: {layer.polygons:,}"

"""Routes for the host's map layers."""

from typing import Annotated

from fastapi import Form, UploadFile

from endgrain.api.as_jobs import as_job
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Name, Note, Right
from endgrain.custody.land import layers
from endgrain.custody.land.layers import ImportedLayer, Layer, LeastValue, NewLayer
from endgrain.custody.land.words import LARGEST_LAYER_FILE, LayerKind

managers = guarded(Right.MANAGE, tags=["Records"])

LARGEST_BODY = LARGEST_LAYER_FILE + 100_000


class Removal(Record):
    name: Name
    why: Note


@managers.get("/layers")
def map_layers(backend: Servers) -> list[Layer]:
    """The maps of protected areas and forest loss that plots are held against."""
    with backend.database.snapshot() as connection:
        return layers.list_layers(connection)


@managers.post("/layers", status_code=201, max_body_size=LARGEST_BODY)
@as_job(changes=True)
def import_layer(
    backend: Servers,
    caller: Caller,
    file: UploadFile,
    kind: Annotated[LayerKind, Form()],
    name: Annotated[Name | None, Form(description="Left out, it is the file's")] = None,
    least_value: Annotated[LeastValue | None, Form(description="The least that counts in a GeoTIFF")] = None,
) -> ImportedLayer:
    """Import polygons or a GeoTIFF as a layer. It replaces a layer of the same name."""
    data, asked = (
        file.file.read(LARGEST_LAYER_FILE + 1),
        NewLayer(kind=kind, name=name, least_value=least_value),
    )
    return layers.import_layer(backend.database, data, file.filename or "upload", asked, caller.name)


@managers.post("/layers/remove")
def remove_layer(backend: Servers, caller: Caller, asked: Removal) -> Layer:
    """Remove a layer."""
    return layers.remove_layer(backend.database, asked.name, caller.name, asked.why)

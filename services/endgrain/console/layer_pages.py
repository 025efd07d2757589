"""The page where the host imports and removes map layers."""

from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from endgrain.api import layers
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.common.words import Name, Note, Right
from endgrain.custody.land.layers import LeastValue
from endgrain.custody.land.words import LayerKind

managers = guarded(Right.MANAGE)


@managers.get("/layers")
def layer_list(request: Request, backend: Servers) -> Response:
    return page(request, "layers", layers=layers.map_layers(backend), kinds=list(LayerKind))


@managers.post("/layers", max_body_size=layers.LARGEST_BODY)
async def import_layer(
    request: Request,
    backend: Servers,
    caller: Caller,
    file: UploadFile,
    kind: Annotated[LayerKind, Form()],
    name: Annotated[Name | None, Form()] = None,
    least_value: Annotated[LeastValue | None, Form()] = None,
) -> Response:
    layer = await layers.import_layer(request, backend, caller, file, kind, name, least_value)
    notice = _("The layer %(name)s is replaced.") if layer.replaced else _("The layer %(name)s is imported.")
    return go_to(request, "/layers", notice % {"name": layer.name})


@managers.post("/layers/remove")
def remove_layer(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    why: Annotated[Note, Form()],
) -> Response:
    layer = layers.remove_layer(backend, caller, layers.Removal(name=name, why=why))
    return go_to(request, "/layers", _("The layer %(name)s is removed.") % {"name": layer.name})

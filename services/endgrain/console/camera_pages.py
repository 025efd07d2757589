"""The page that shows the cameras, where their regions are marked."""

from typing import Annotated

from fastapi import Form, Request, Response

from endgrain.api import cameras
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.console.problems import at_field
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.common.words import Name, Note, Right
from endgrain.ingest.regions import Region
from endgrain.monitoring.camera_reports import RECENT_PHOTOS

readers, managers = guarded(Right.READ), guarded(Right.MARK_REGION)

Percent = Annotated[float, Form(ge=0, le=100, allow_inf_nan=False)]


@readers.get("/cameras")
def camera_list(request: Request, backend: Servers) -> Response:
    return page(request, "cameras", cameras=cameras.cameras(backend), window=RECENT_PHOTOS)


@managers.post("/cameras/region")
def mark_region(
    request: Request,
    backend: Servers,
    caller: Caller,
    camera: Annotated[Name, Form()],
    left: Percent,
    top: Percent,
    right: Percent,
    bottom: Percent,
    why: Annotated[Note | None, Form()] = None,
) -> Response:
    if right <= left:
        raise at_field("right", _("Give more than the left edge."))
    if bottom <= top:
        raise at_field("bottom", _("Give more than the top edge."))
    region = Region.of([round(edge / 100, 6) for edge in (left, top, right, bottom)])
    cameras.mark_region(backend, caller, cameras.Marking(camera=camera, region=region, why=why))
    return go_to(request, "/cameras", _("The region of %(name)s is saved.") % {"name": camera})


@managers.post("/cameras/region/clear")
def clear_region(
    request: Request, backend: Servers, caller: Caller, camera: Annotated[Name, Form()]
) -> Response:
    cameras.mark_region(backend, caller, cameras.Marking(camera=camera, region=None))
    return go_to(request, "/cameras", _("The region of %(name)s is cleared.") % {"name": camera})

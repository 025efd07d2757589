"""The page where a site's plot is drawn or corrected."""

from typing import Annotated

from fastapi import Form, Request, Response

from endgrain.api import registry
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Named
from endgrain.console.corners import corners_of, plot_from
from endgrain.console.notices import saved_or_proposed
from endgrain.console.rendering import go_to, page, url
from endgrain.console.translation import _
from endgrain.custody.answers.papers import site_named
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.records import Site
from endgrain.custody.common.words import Name, Note, Right
from endgrain.custody.linking.settling import reading

keepers = guarded(Right.DECLARE)


@keepers.get("/site/plot")
def plot_page(request: Request, backend: Servers, name: Named) -> Response:
    site = _drawable(backend, name)
    return page(request, "plot", site=site, corners=corners_of(site.plot), problem=None, why=None)


@keepers.post("/site/plot")
def save_plot(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    corners: Annotated[str, Form()] = "",
    why: Annotated[Note | None, Form()] = None,
) -> Response:
    site = _drawable(backend, name)
    try:
        plot = plot_from(corners)
    except ValueError as error:
        refusal = page(request, "plot", site=site, corners=corners, problem=str(error), why=why)
        refusal.status_code = 422
        return refusal
    # A stated area is a point's size. For an outline it would be the old one's.
    area_ha = site.area_ha if "Point" in plot["type"] else None
    change = registry.SiteChange(name=site.name, plot=plot, area_ha=area_ha, why=why)
    proposed = registry.save_site(backend, caller, change).proposed
    return go_to(request, url("/site", name=name), *saved_or_proposed(_("The plot is saved."), proposed))


def _drawable(backend: Servers, name: str) -> Site:
    with reading(backend.database) as connection:
        site = site_named(connection, name)
    if site.parcels or corners_of(site.plot) is None:
        raise Conflict(
            _("This plot has parcels, or too many corners to draw. Correct its file, and import it again.")
        )
    return site

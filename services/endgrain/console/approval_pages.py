"""The page where the host sees the plots that wait, and approves them."""

from typing import Annotated, Any

from fastapi import Form, Request, Response

from endgrain.api import approvals
from endgrain.api.approvals import Approval
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterName
from endgrain.basics.errors import EndgrainError
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _, ngettext
from endgrain.custody.approvals.waiting import WaitingPlot
from endgrain.custody.common.plots import Geometry
from endgrain.custody.common.records import Site
from endgrain.custody.common.words import Name, Note, Right
from endgrain.custody.land.ground import drawing_of, ground_of

auditors, managers = guarded(Right.AUDIT), guarded(Right.MANAGE)

PLOTS_A_PAGE = 200
Ticked = Annotated[list[Name] | None, Form(max_length=PLOTS_A_PAGE)]


@auditors.get("/plots/waiting")
def waiting_list(request: Request, backend: Servers, after: AfterName = None) -> Response:
    found = approvals.waiting(backend, after, PLOTS_A_PAGE)
    return page(
        request, "waiting_plots", found=found, shapes={each.site.name: _shapes(each) for each in found.items}
    )


@managers.post("/site/approve")
def approve(
    request: Request,
    backend: Servers,
    caller: Caller,
    why: Annotated[Note, Form()],
    unopposed: Ticked = None,
    opposed: Ticked = None,
    back: Annotated[str, Form()] = "/plots/waiting",
) -> Response:
    if not (names := [*(unopposed or ()), *(opposed or ())]):
        raise EndgrainError(_("Tick the plots to approve."))
    approval = Approval(names=names, unopposed=unopposed or [], why=why)
    count = len(approvals.approve(backend, caller, approval).names)
    notice = ngettext("%(num)d plot is approved.", "%(num)d plots are approved.", count)
    return go_to(request, back, notice % {"num": count})


def _shapes(plot: WaitingPlot) -> dict[str, Any]:
    """What `plot_maps.js` draws. A map may have no tiles, so the page also says where the plot lies."""
    (given, position), (before, _position) = _outline(plot.site), _outline(plot.before)
    opposed = [
        {"geometry": each.geometry, "detail": each.detail} for each in plot.objections if each.geometry
    ]
    return {
        "given": given,
        "before": None if before == given else before,
        "objections": opposed,
        "position": position,
    }


def _outline(site: Site | None) -> tuple[Geometry | None, str | None]:
    ground = ground_of(site) if site else None
    if ground is None:
        return None, None
    centre = ground.shape.centroid
    return drawing_of(ground.shape), f"{centre.y:.4f}, {centre.x:.4f}"

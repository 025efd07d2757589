"""The list of proposals, and deciding or retracting several at once."""

from typing import Annotated, Literal

from fastapi import Depends, Form, Request, Response
from pydantic import Field

from endgrain.api import approvals
from endgrain.api.approvals import Chosen
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_PAGE, AfterId
from endgrain.basics.errors import EndgrainError
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _, ngettext
from endgrain.custody.approvals.waiting import waiting_sites
from endgrain.custody.common.paging import LARGEST_ID
from endgrain.custody.common.words import Note, ProposalState, Right

readers, keepers, receivers = guarded(Right.READ), guarded(Right.DECLARE), guarded(Right.RECEIVE)

MOST_NAMED = 12
Number = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Back = Annotated[str, Form()]


def _ticked(
    why: Annotated[Note, Form()],
    chosen: Annotated[list[Number] | None, Form(max_length=LARGEST_PAGE)] = None,
) -> Chosen:
    if not chosen:
        raise EndgrainError(_("Tick at least one proposal."))
    return Chosen(proposals=sorted(set(chosen)), why=why)


Ticked = Annotated[Chosen, Depends(_ticked)]


@readers.get("/proposals")
def proposal_list(
    request: Request,
    backend: Servers,
    state: ProposalState | Literal["any"] = ProposalState.OPEN,
    after: AfterId = None,
) -> Response:
    found = approvals.proposals(backend, None if state == "any" else state, after)
    with backend.database.snapshot() as connection:
        sites = waiting_sites(connection, limit=MOST_NAMED)
    return page(request, "proposals", found=found, sites=sites, state=state, states=[*ProposalState, "any"])


@receivers.post("/proposals/accept")
def accept(
    request: Request, backend: Servers, caller: Caller, ticked: Ticked, back: Back = "/proposals"
) -> Response:
    approvals.accept(backend, caller, ticked)
    count = len(ticked.proposals)
    notice = ngettext("%(num)d proposal is accepted.", "%(num)d proposals are accepted.", count)
    return go_to(request, back, notice % {"num": count})


@receivers.post("/proposals/refuse")
def refuse(
    request: Request, backend: Servers, caller: Caller, ticked: Ticked, back: Back = "/proposals"
) -> Response:
    approvals.refuse(backend, caller, ticked)
    count = len(ticked.proposals)
    notice = ngettext("%(num)d proposal is refused.", "%(num)d proposals are refused.", count)
    return go_to(request, back, notice % {"num": count})


@keepers.post("/proposals/retract")
def retract(
    request: Request, backend: Servers, caller: Caller, ticked: Ticked, back: Back = "/proposals"
) -> Response:
    approvals.retract(backend, caller, ticked)
    count = len(ticked.proposals)
    notice = ngettext("%(num)d proposal is retracted.", "%(num)d proposals are retracted.", count)
    return go_to(request, back, notice % {"num": count})

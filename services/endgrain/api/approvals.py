"""Routes for proposals, and for approving suppliers' plots."""

from typing import Annotated

from pydantic import BaseModel, Field

from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_PAGE, AfterId, AfterName, Id, Limit
from endgrain.custody.answers.proposals import Proposal, list_proposals, proposal_numbered
from endgrain.custody.approvals import deciding, plots
from endgrain.custody.approvals.waiting import WaitingPlot, refuse_opposed, waiting_plots
from endgrain.custody.common.paging import LARGEST_ID, PAGE, Page
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Name, Note, ProposalState, Right
from endgrain.custody.linking.settling import reading, writing

readers, keepers, receivers, managers = (
    guarded(right, tags=["Approvals"]) for right in (Right.READ, Right.DECLARE, Right.RECEIVE, Right.MANAGE)
)
auditors = guarded(Right.AUDIT, tags=["Approvals"])


class Chosen(Record):
    proposals: list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] = Field(min_length=1, max_length=LARGEST_PAGE)
    why: Note


class Approval(Record):
    names: list[Name] = Field(min_length=1, max_length=LARGEST_PAGE)
    unopposed: list[Name] = Field(
        [],
        max_length=LARGEST_PAGE,
        description="Those that you saw no objection to. If one has an objection now, none is approved",
    )
    why: Note


class Approved(BaseModel):
    names: list[str]


@readers.get("/proposals")
def proposals(
    backend: Servers, state: ProposalState | None = None, after: AfterId = None, limit: Limit = PAGE
) -> Page[Proposal]:
    """Suppliers' changes to what a receiver or the host has relied on, newest first."""
    with reading(backend.database) as connection:
        return list_proposals(connection, state, after, limit)


@readers.get("/proposals/{number}")
def one_proposal(backend: Servers, number: Id) -> Proposal:
    """A proposal, with its before and after."""
    with reading(backend.database) as connection:
        return proposal_numbered(connection, number)


@receivers.post("/proposals/accept", status_code=204)
def accept(backend: Servers, caller: Caller, chosen: Chosen) -> None:
    """Make these changes: all of them, or none."""
    with writing(backend.database, caller.name, chosen.why) as connection:
        deciding.accept(connection, backend.store, chosen.proposals)


@receivers.post("/proposals/refuse", status_code=204)
def refuse(backend: Servers, caller: Caller, chosen: Chosen) -> None:
    """Turn these changes down. Their sender is told the reason."""
    with writing(backend.database, caller.name, chosen.why) as connection:
        deciding.refuse(connection, chosen.proposals)


@keepers.post("/proposals/retract", status_code=204)
def retract(backend: Servers, caller: Caller, chosen: Chosen) -> None:
    """Take your own proposals back."""
    with writing(backend.database, caller.name, chosen.why) as connection:
        deciding.retract(connection, chosen.proposals)


@auditors.get("/plots/waiting")
def waiting(backend: Servers, after: AfterName = None, limit: Limit = PAGE) -> Page[WaitingPlot]:
    """Suppliers' new and changed plots by name, each with what speaks against it."""
    with reading(backend.database) as connection:
        return waiting_plots(connection, after, limit)


@managers.post("/site/approve")
def approve(backend: Servers, caller: Caller, approval: Approval) -> Approved:
    """Accept suppliers' plots and permits as they last gave them."""
    with writing(backend.database, caller.name, approval.why) as connection:
        refuse_opposed(connection, approval.unopposed)
        return Approved(names=plots.approve_sites(connection, approval.names))

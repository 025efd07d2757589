"""The plots that wait for the host, each with what the host needs to judge it."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, select, true

from endgrain.basics.domain import HOST
from endgrain.custody.answers.papers import site_named
from endgrain.custody.answers.proposals import Proposal, Proposed, proposal_of
from endgrain.custody.approvals.plots import IS_WAITING
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import Outdated
from endgrain.custody.common.records import Parcel, Site
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import ProposalState, Subject
from endgrain.custody.land.objections import Objection, objections_to
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import proposals, sites

_IS_OPEN = proposals.c.state == ProposalState.OPEN
_CHANGES_A_SITE = (proposals.c.subject == Subject.SITE) & (proposals.c.action == Proposed.CHANGE)


class WaitingPlot(BaseModel):
    site: Site = Field(description="As its supplier last gave it, so with any proposed change")
    before: Site | None = Field(description="As it is on record, if a change is proposed")
    hectares: float | None = Field(description="Measured from the plot, with a point as its circle")
    hectares_before: float | None
    proposal: Proposal | None
    objections: list[Objection] = Field(description="What speaks against the plot as it was last given")

    @property
    def is_routine(self) -> bool:
        """A new plot that nothing speaks against. A change is never approved without being picked out."""
        return not self.objections and self.proposal is None


class Undecided(BaseModel):
    plots: int
    proposals: int
    """Without the changes to sites, which count as plots."""


def waiting_plots(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[WaitingPlot]:
    """By name."""
    names = waiting_sites(connection, after, limit)
    return Page(items=_described(connection, one_of(sites.c.name, names.items)), next=names.next)


def all_waiting(connection: Connection) -> list[WaitingPlot]:
    return _described(connection, true())


def waiting_among(connection: Connection, names: Collection[str]) -> list[WaitingPlot]:
    """Those of the named sites that wait."""
    return _described(connection, one_of(sites.c.name, [site_named(connection, name).name for name in names]))


def refuse_opposed(connection: Connection, names: Collection[str]) -> None:
    """A rival's plot or a map layer may have come since the host found nothing against these."""
    for plot in waiting_among(connection, names) if names else ():
        if plot.objections:
            raise Outdated(
                f"Nothing is approved, because something now speaks against {plot.site.name}. "
                f"{plot.objections[0].detail} Load the list again."
            )


def waiting_sites(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[str]:
    """Only their names, which a supplier may know of its own."""
    query = select(sites.c.name).where(_waits_for_reader(connection), sites.c.name > (after or ""))
    return page_of(connection.scalars(query.order_by(sites.c.name).limit(limit + 1)).all(), limit, str, str)


def count_undecided(connection: Connection) -> Undecided:
    plots = select(func.count()).select_from(sites).where(_waits_for_reader(connection))
    others = select(func.count()).select_from(proposals).where(_IS_OPEN, ~_CHANGES_A_SITE)
    counts = connection.execute(select(plots.scalar_subquery(), others.scalar_subquery())).one()
    return Undecided(plots=counts[0], proposals=counts[1])


def _waits_for_reader(connection: Connection) -> ColumnElement[bool]:
    """A buyer also sees its sellers' sites, and has no part in their approval."""
    me = actor_of(connection).organisation
    return IS_WAITING if me == HOST else IS_WAITING & (sites.c.organisation == me)


def _described(connection: Connection, which: ColumnElement[bool]) -> list[WaitingPlot]:
    changes = {row.key: row for row in connection.execute(select(proposals).where(_IS_OPEN, _CHANGES_A_SITE))}
    # Two proposed outlines may claim the same ground, whichever of them is asked about.
    redrawn = one_of(sites.c.name, [name for name, row in changes.items() if row.after.get("plot")])
    query = select(sites, which.label("is_asked")).where(IS_WAITING, which | redrawn).order_by(sites.c.name)
    rows = connection.execute(query).all()
    given = [
        _site({**row._mapping, **(changes[row.name].after if row.name in changes else {})}) for row in rows
    ]
    found = []
    for row, site, objections in zip(rows, given, objections_to(connection, given), strict=True):
        if row.is_asked:
            change = changes.get(row.name)
            before = _site(dict(row._mapping)) if change else None
            found.append(
                WaitingPlot(
                    site=site.model_copy(update={"approved_by": None}),
                    before=before,
                    hectares=_hectares(site),
                    hectares_before=_hectares(before) if before else None,
                    proposal=proposal_of(change) if change else None,
                    objections=objections,
                )
            )
    return found


def _site(fields: Mapping[str, Any]) -> Site:
    """Without cleaning the plot again, which was done when it was given."""
    parcels = fields["parcels"] and [Parcel.model_construct(**each) for each in fields["parcels"]]
    return Site.model_construct(**{**fields, "parcels": parcels})


def _hectares(site: Site) -> float | None:
    from endgrain.custody.land.ground import ground_of

    ground = ground_of(site)
    return round(ground.hectares, 4) if ground else None

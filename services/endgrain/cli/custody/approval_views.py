"""Proposals and waiting plots as a person reads them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from endgrain.cli.output import print_line
from endgrain.cli.tables import INDENT
from endgrain.custody.answers.proposals import Proposal, Proposed
from endgrain.custody.common.words import ProposalState

if TYPE_CHECKING:
    from endgrain.custody.approvals.waiting import WaitingPlot


def show_proposals(proposals: Iterable[Proposal]) -> None:
    for each in proposals:
        heading = f"Proposal {each.id}, {each.state}: {each.action} {each.subject} {each.key}"
        print_line(heading, "yellow" if each.state is ProposalState.OPEN else "bold")
        _show_change(each)
        if each.decided_at:
            decided = f"{each.state.capitalize()} by {each.decided_by}"
            when = each.decided_at.isoformat(" ", "minutes")
            print_line(INDENT + ": ".join(filter(None, (f"{decided}, {when}", each.decided_why))))


def show_plots(plots: Iterable["WaitingPlot"]) -> None:
    for plot in plots:
        site = plot.site
        facts = (
            "no plot" if plot.hectares is None else f"{plot.hectares:,.1f} ha",
            site.country,
            f"permit {site.permit}" if site.permit else "no permit",
            None if site.permit_volume_m3 is None else f"{site.permit_volume_m3:,.10g} m³ permitted",
        )
        print_line(f"{site.name}: {', '.join(filter(None, facts))}", "bold")
        if plot.proposal:
            _show_change(plot.proposal)
        for objection in plot.objections:
            print_line(INDENT + objection.detail, "red")
        if not plot.objections:
            print_line(f"{INDENT}Nothing speaks against it.")


def _show_change(proposal: Proposal) -> None:
    if proposal.action is Proposed.MERGE:
        print_line(f"{INDENT}into {proposal.after['name']}")
    for change in proposal.changes if proposal.action in (Proposed.CHANGE, Proposed.MERGE) else ():
        if change.field != "name":
            print_line(f"{INDENT}{change}")
    made = (
        f"Proposed by {proposal.who} of {proposal.organisation}, {proposal.made_at.isoformat(' ', 'minutes')}"
    )
    print_line(INDENT + ": ".join(filter(None, (made, proposal.why))))

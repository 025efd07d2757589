"""The commands that approve suppliers' plots and decide their proposals."""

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
    write_records,
)
from endgrain.cli.custody.corrections import site
from endgrain.cli.output import JsonOption, say
from endgrain.cli.tables import counted
from endgrain.custody.common.paging import LARGEST_ID, every
from endgrain.custody.common.words import ProposalState, Subject

if TYPE_CHECKING:
    from collections.abc import Sequence

proposal = typer.Typer(
    no_args_is_help=True, help="List, accept or refuse suppliers' changes after a receipt."
)

Numbers = Annotated[
    list[int],
    typer.Argument(metavar="NUMBER...", min=1, max=LARGEST_ID, help="As `proposal list` shows them."),
]


def register(app: typer.Typer) -> None:
    app.add_typer(proposal, name="proposal", rich_help_panel=PANEL)


@site.command()
def waiting(as_json: JsonOption = False) -> None:
    """List the suppliers' new and changed plots, with what speaks against each."""
    from endgrain.cli.custody.approval_views import show_plots
    from endgrain.custody.approvals.waiting import all_waiting

    with read_records() as connection:
        found = all_waiting(connection)
    show(found, as_json, show_plots)
    if not found:
        say("No plot waits.")


@site.command()
def approve(
    why: WhyOption,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="These are approved whatever speaks against them."),
    ] = None,
    all_unopposed: Annotated[
        bool, typer.Option("--all", help="Every new plot that nothing speaks against.")
    ] = False,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Accept suppliers' plots and permits as they last gave them, so with any proposed change."""
    from endgrain.cli.custody.approval_views import show_plots
    from endgrain.custody.approvals.plots import approve_sites
    from endgrain.custody.approvals.waiting import all_waiting, waiting_among

    if bool(names) == all_unopposed:
        raise typer.BadParameter("Give either the sites' names or --all.")
    named = [name for name in map(checked_name, names or ()) if name]
    with write_records(who, why) as connection:
        found = waiting_among(connection, named) if named else all_waiting(connection)
        approved = [plot for plot in found if named or plot.is_routine]
        approved_names = [plot.site.name for plot in approved]
        stored_names = approve_sites(connection, named or approved_names)
    show(approved, as_json, show_plots)
    for name in sorted(set(stored_names).difference(approved_names)):
        say(f"{name} needs no approval.")
    say(f"Approved {counted(len(approved), 'plot')}.")
    if left := len(found) - len(approved):
        say(
            f"Left waiting: {counted(left, 'plot')} with an objection or a change. See `site waiting`.",
            "yellow",
        )


@proposal.command("list")
def list_them(
    state: Annotated[
        ProposalState, typer.Option(case_sensitive=False, help="Those in this state.")
    ] = ProposalState.OPEN,
    in_any_state: Annotated[bool, typer.Option("--all", help="Those in any state.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the proposals with their before and after, newest first."""
    from endgrain.cli.custody.approval_views import show_proposals
    from endgrain.custody.answers.proposals import list_proposals
    from endgrain.custody.approvals.waiting import count_undecided

    with read_records() as connection:
        found = list(every(lambda after: list_proposals(connection, None if in_any_state else state, after)))
        plots = count_undecided(connection).plots
    show(found, as_json, show_proposals)
    if not found:
        say("There is no proposal." if in_any_state else f"No proposal is {state}.")
    if plots:
        say(f"Waiting for approval: {counted(plots, 'plot')}. See `endgrain site waiting`.", "yellow")


@proposal.command()
def accept(numbers: Numbers, why: WhyOption, who: WhoOption = "", as_json: JsonOption = False) -> None:
    """Make the proposed changes: all of them, or none."""
    from endgrain.custody.answers.proposals import Proposed, proposal_numbered
    from endgrain.custody.approvals import deciding
    from endgrain.custody.approvals.waiting import waiting_among
    from endgrain.custody.common.problems import Conflict

    with write_records(who, why) as connection:
        chosen = [proposal_numbered(connection, number) for number in numbers]
        site_change = (Subject.SITE, Proposed.CHANGE, ProposalState.OPEN)
        sites = [each.key for each in chosen if (each.subject, each.action, each.state) == site_change]
        for plot in waiting_among(connection, sites) if sites else ():
            if plot.objections:
                raise Conflict(
                    f"Nothing is accepted, because something speaks against {plot.site.name}. "
                    f"{plot.objections[0].detail} To accept it anyway, name it to `endgrain site approve`."
                )
        deciding.accept(connection, connected().store, numbers)
    _show_decided(numbers, as_json)


@proposal.command()
def refuse(numbers: Numbers, why: WhyOption, who: WhoOption = "", as_json: JsonOption = False) -> None:
    """Turn the proposed changes down. Their sender is told the reason."""
    from endgrain.custody.approvals import deciding

    with write_records(who, why) as connection:
        deciding.refuse(connection, numbers)
    _show_decided(numbers, as_json)


def _show_decided(numbers: "Sequence[int]", as_json: bool) -> None:
    from endgrain.cli.custody.approval_views import show_proposals
    from endgrain.custody.answers.proposals import proposal_numbered

    with read_records() as connection:
        show([proposal_numbered(connection, each) for each in sorted(set(numbers))], as_json, show_proposals)

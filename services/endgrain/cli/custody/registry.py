"""The commands for sites, deliveries and tagged logs."""

from typing import Annotated

import typer

from endgrain.cli.custody.asking import (
    PANEL,
    checked_name,
    read_accounts,
    read_records,
    show,
)
from endgrain.cli.output import JsonOption

NameArgument = Annotated[str, typer.Argument(callback=checked_name)]


def register(app: typer.Typer) -> None:
    for command in (sites, deliveries, reconcile, tag):
        app.command(rich_help_panel=PANEL)(command)


def sites(
    name: Annotated[
        str | None, typer.Argument(callback=checked_name, help="One site, and where its wood went.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the harvest sites, or show one."""
    from endgrain.cli.custody.record_views import show_site_reports, show_sites
    from endgrain.custody.answers.papers import list_sites, site_report
    from endgrain.custody.common.paging import every

    with read_records() as connection:
        if name is None:
            show(every(lambda after: list_sites(connection, after)), as_json, show_sites)
        else:
            show([site_report(connection, name)], as_json, show_site_reports)


def deliveries(as_json: JsonOption = False) -> None:
    """List the deliveries with their states. Those that need action come first, and then the latest."""
    from endgrain.cli.custody.record_views import show_deliveries
    from endgrain.custody.answers.delivery_list import deliveries_with_states
    from endgrain.custody.common.paging import every

    with read_accounts() as connection:
        found = every(lambda after: deliveries_with_states(connection, after, urgent_first=True))
        show(found, as_json, show_deliveries)


def reconcile(delivery: NameArgument, as_json: JsonOption = False) -> None:
    """Hold a delivery against its papers, and show its state and each log's volume."""
    from endgrain.cli.custody.closing_views import tell_closed
    from endgrain.cli.custody.record_views import show_reconciliations
    from endgrain.custody.answers import papers, reconcile
    from endgrain.custody.closing.live import live_reconciliation

    with read_accounts() as connection:
        [result] = reconcile.reconcile(connection, [papers.delivery_named(connection, delivery)])
        found = live_reconciliation(connection, result)
    show([found], as_json, show_reconciliations)
    tell_closed(found.closed)


def tag(name: NameArgument, as_json: JsonOption = False) -> None:
    """Show a tagged log, with its ends, parent and children."""
    from endgrain.cli.custody.record_views import show_tags
    from endgrain.custody.answers.papers import tag_report

    with read_records() as connection:
        show([tag_report(connection, name)], as_json, show_tags)

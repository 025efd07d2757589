"""The commands for sites, deliveries and tagged logs."""

from pathlib import Path
from typing import Annotated

import typer

from endgrain.cli.custody.asking import (
    PANEL,
    SiteOption,
    WhoOption,
    checked_name,
    connected,
    read_records,
    show,
)
from endgrain.cli.output import JsonOption, print_json, say
from endgrain.custody.words import Kind

NameArgument = Annotated[str, typer.Argument(callback=checked_name)]


def register(app: typer.Typer) -> None:
    app.command("import", rich_help_panel=PANEL)(import_records)
    for command in (sites, deliveries, reconcile, tag):
        app.command(rich_help_panel=PANEL)(command)


def import_records(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False)],
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    site: SiteOption = None,
    who: WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Import sites (GeoJSON, CSV), deliveries (CSV) or logs (StanForD .hpr, CSV). Twice changes nothing."""
    from endgrain.custody.importing import LARGEST_FILE, import_file

    database = connected().database
    for path in files:
        with path.open("rb") as file:
            imported = import_file(database, kind, file.read(LARGEST_FILE + 1), str(path), who, site)
        if as_json:
            print_json(imported.model_dump())
        else:
            say(imported.summary)


def sites(
    name: Annotated[
        str | None, typer.Argument(callback=checked_name, help="One site, and where its wood went.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the harvest sites, or show one."""
    from endgrain.cli.custody.record_views import show_site_reports, show_sites
    from endgrain.custody.paging import every
    from endgrain.custody.registry import list_sites, site_report

    with read_records() as connection:
        if name is None:
            show(every(lambda after: list_sites(connection, after)), as_json, show_sites)
        else:
            show([site_report(connection, name)], as_json, show_site_reports)


def deliveries(as_json: JsonOption = False) -> None:
    """List the deliveries, the latest to be recorded first."""
    from endgrain.cli.custody.record_views import show_deliveries
    from endgrain.custody.paging import every
    from endgrain.custody.registry import list_deliveries

    with read_records() as connection:
        show(every(lambda after: list_deliveries(connection, after)), as_json, show_deliveries)


def reconcile(delivery: NameArgument, as_json: JsonOption = False) -> None:
    """Hold a delivery against its papers: matched, missing, extra, from another site, in review."""
    from endgrain.cli.custody.record_views import show_reconciliations
    from endgrain.custody import reconcile, registry

    with read_records() as connection:
        show(
            reconcile.reconcile(connection, [registry.delivery_named(connection, delivery)]),
            as_json,
            show_reconciliations,
        )


def tag(name: NameArgument, as_json: JsonOption = False) -> None:
    """Show a tagged log, with its ends, parent and children."""
    from endgrain.cli.custody.record_views import show_tags
    from endgrain.custody.registry import tag_report

    with read_records() as connection:
        show([tag_report(connection, name)], as_json, show_tags)

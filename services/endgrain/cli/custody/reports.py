"""The commands that give figures: totals, statements, suppliers' months, allowances, spot checks, species."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.custody import asking
from endgrain.cli.custody.asking import PANEL, new_file, read_accounts, read_records, show
from endgrain.cli.output import JsonOption, print_json
from endgrain.cli.tables import print_table
from endgrain.custody.common.words import Grouping, SheetFormat

if TYPE_CHECKING:
    from endgrain.custody.reports.totals import Totals

SheetOption = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="A new .xlsx or .csv file.")
]


def register(app: typer.Typer) -> None:
    for command in (totals, statement, suppliers, allowances, spot_checks, species):
        app.command(rich_help_panel=PANEL)(command)


def totals(
    by: Annotated[Grouping, typer.Argument(case_sensitive=False)] = Grouping.DELIVERY,
    delivery: asking.DeliveryOption = None,
    supplier: asking.SupplierOption = None,
    site: asking.SiteOption = None,
    since: asking.DayOption = None,
    until: asking.DayOption = None,
    output: SheetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add up the logs and volume that were delivered, split by the grade of their origin."""
    from endgrain.cli.custody.closing_views import tell_closed
    from endgrain.custody.closing.live import live_totals
    from endgrain.custody.reports import sheets, totals, wood

    form = output and _format_of(output)
    days = {"since": since and since.date(), "until": until and until.date()}
    scope = wood.Scope(delivery=delivery, supplier=supplier, site=site, **days)
    with read_accounts() as connection:
        found = live_totals(connection, totals.totals(connection, by, scope), scope)
    if output and form:
        with new_file(output) as out:
            sheets.write_totals(out, form, found)
    else:
        show([found], as_json, _show_totals)
    tell_closed(found.closed)


def statement(
    delivery: asking.DeliveryOption = None,
    supplier: asking.SupplierOption = None,
    site: asking.SiteOption = None,
    since: asking.DayOption = None,
    until: asking.DayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a due-diligence statement needs and what it lacks. `export statement` adds the plots."""
    from endgrain.cli.custody.closing_views import tell_closed
    from endgrain.cli.custody.report_views import show_statements
    from endgrain.custody.closing.closed import closed_in
    from endgrain.custody.reports import statement, wood

    days = {"since": since and since.date(), "until": until and until.date()}
    scope = wood.Scope(delivery=delivery, supplier=supplier, site=site, **days)
    with read_accounts() as connection:
        show([statement.statement(connection, scope)], as_json, show_statements)
        tell_closed(closed_in(connection, scope))


def suppliers(
    name: Annotated[
        str | None, typer.Argument(callback=asking.checked_name, help="One supplier, in any letter case.")
    ] = None,
    since: asking.DayOption = None,
    until: asking.DayOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the suppliers, or show one's months: volume by grade, flags, spot checks and usable photos."""
    from endgrain.cli.custody.report_views import show_months
    from endgrain.custody.reports.months import MonthsQuery, supplier_months
    from endgrain.custody.reports.suppliers import supplier_names

    if since and until and since > until:
        raise typer.BadParameter("--since is after --until.")
    if name is not None:
        asked = MonthsQuery(name=name, since=since and since.date(), until=until and until.date())
        with read_accounts() as connection:
            show([supplier_months(connection, asked)], as_json, show_months)
        return
    if since or until:
        raise typer.BadParameter("--since and --until need a supplier's name.")
    with read_records() as connection:
        names = supplier_names(connection)
    if as_json:
        for each in names:
            print_json({"name": each})
    else:
        print_table(("Supplier",), ([each] for each in names), "There are no suppliers.")


def allowances(
    site: asking.SiteOption = None, output: SheetOption = None, as_json: JsonOption = False
) -> None:
    """Hold the volume received from each site against its permit and its harvester's total."""
    from endgrain.custody.reports import allowances, sheets

    form = output and _format_of(output)
    with read_accounts() as connection:
        found = allowances.allowances(connection, site)
    if output and form:
        with new_file(output) as out:
            sheets.write_allowances(out, form, found)
        return
    headers = (
        *("Site", "Received, m³", "Received over bark, m³", "Permit, m³", "Harvester, m³"),
        *("Logs without volume", "Exceeds"),
    )
    rows = (
        (
            a.site,
            a.received_m3,
            a.received_over_bark_m3 or None,
            a.permit_volume_m3,
            a.harvester_limit_m3,
            a.logs_without_volume,
            ", ".join(a.exceeds),
        )
        for a in found
    )
    show(found, as_json, lambda _: print_table(headers, rows, "No site has a limit or has sent wood."))


def spot_checks(as_json: JsonOption = False) -> None:
    """Show, for each supplier and site, how many stumps were checked and what they showed."""
    from endgrain.cli.custody.record_views import show_spot_checks
    from endgrain.custody.answers.spot_checks import all_checks

    with read_records() as connection:
        show([all_checks(connection)], as_json, show_spot_checks)


def species(as_json: JsonOption = False) -> None:
    """List the names that are known for species. `import species` adds more."""
    from endgrain.custody.common.species import list_species

    with read_records() as connection:
        names = list_species(connection)
    rows = ((each.name, each.scientific_name, each.common_name) for each in names)
    show(names, as_json, lambda _: print_table(("Name", "Scientific name", "Common name"), rows))


def _format_of(path: Path) -> SheetFormat:
    try:
        return SheetFormat(path.suffix.lower().removeprefix("."))
    except ValueError:
        raise typer.BadParameter("The file's name must end in .xlsx or .csv.") from None


def _show_totals(reports: Iterable["Totals"]) -> None:
    for report in reports:
        headers = [column.replace("_m3", ", m³").replace("_", " ").capitalize() for column in report.header]
        headers[report.header.index("volume_m3")] = "Under bark, m³"
        rows = (
            [round(cell, 3) if isinstance(cell, float) else cell for cell in row] for row in report.cells()
        )
        print_table(headers, rows, "No wood has been delivered that meets those conditions.")

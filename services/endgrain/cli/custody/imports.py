"""The commands that import files of records, list the imports and undo one."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.basics.dates import DateOrder
from endgrain.basics.errors import EndgrainError
from endgrain.cli.custody import asking
from endgrain.cli.custody.asking import PANEL, connected, read_records, show
from endgrain.cli.output import JsonOption, print_json, print_line, say
from endgrain.cli.tables import print_table
from endgrain.custody.common.words import ImportKind

if TYPE_CHECKING:
    from endgrain.custody.imports.importing import Imported
    from endgrain.custody.imports.undoing import PastImport

SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def register(app: typer.Typer) -> None:
    app.command("import", rich_help_panel=PANEL)(import_records)
    for command in (imports, undo_import):
        app.command(rich_help_panel=PANEL)(command)


def import_records(
    kind: Annotated[ImportKind, typer.Argument(case_sensitive=False)],
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    site: asking.SiteOption = None,
    supplier: asking.SupplierOption = None,
    org: asking.OrgOption = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=COLUMN", help="What a heading means. HEADING= leaves it unread."),
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="For dates such as 01/02/2026.")] = None,
    factor: Annotated[
        float | None, typer.Option(help="The solid m³ in one unit of stacked measure, or in one tonne.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would change, and stop.")] = False,
    who: asking.WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Import sites, deliveries, logs or species from sheets, maps and harvester files."""
    from endgrain.access.organisations import on_behalf_of
    from endgrain.custody.formats.reading import Options, columns_from
    from endgrain.custody.imports.importing import LARGEST_FILE, import_file
    from endgrain.sheets.tables import Unmapped

    options = Options(site, supplier, columns_from(column or ()), date_order, factor)
    database = on_behalf_of(connected().database, org)
    for path in files:
        name, data = read_with_parts(path, LARGEST_FILE + 1)
        try:
            imported = import_file(database, kind, data, name, who, options, dry_run=dry_run)
        except Unmapped as error:
            advice = (
                "Give --column HEADING=COLUMN to say what a heading means, or HEADING= to leave it unread."
            )
            raise EndgrainError(f"{error}\n{advice}") from None
        if as_json:
            print_json(imported.model_dump())
        else:
            _show_imported(imported)


def imports(as_json: JsonOption = False) -> None:
    """List the imports that changed something, newest first."""
    from endgrain.custody.common.paging import every
    from endgrain.custody.imports.undoing import list_imports

    with read_records() as connection:
        show(every(lambda after: list_imports(connection, after)), as_json, _show_past)


def undo_import(
    number: Annotated[int, typer.Argument(min=1, max=2**63 - 1, help="As `imports` shows it.")],
    who: asking.WhoOption = "",
    as_json: JsonOption = False,
) -> None:
    """Give every field that an import changed its earlier value."""
    from endgrain.custody.imports import undoing

    show([undoing.undo_import(connected().database, number, who)], as_json, _show_past)


def read_with_parts(path: Path, most: int) -> tuple[str, bytes]:
    """A Shapefile is several files, which go in as one ZIP file."""
    if path.suffix.lower() != ".shp":
        with path.open("rb") as file:
            return str(path), file.read(most)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for part in path.parent.iterdir():
            if part.stem == path.stem and part.suffix.lower() in SHAPEFILE_PARTS:
                with part.open("rb") as file:
                    archive.writestr(f"plots{part.suffix}", file.read(most))
    return str(path), packed.getvalue()


def _show_imported(imported: "Imported") -> None:
    tell = print_line if imported.dry_run else say
    tell(f"{imported.file} is read as {imported.form}.")
    used = [
        f"{each.heading} as {each.column}{f' (in {each.unit})' if each.unit else ''}"
        for each in imported.headings
        if each.column
    ]
    if used:
        tell(f"Columns used: {', '.join(used)}.")
    if ignored := [each.heading for each in imported.headings if not each.column]:
        tell(f"Columns ignored: {', '.join(ignored)}.", "yellow")
    for note in imported.notes:
        tell(note, "yellow")
    for change in imported.changes:
        if imported.dry_run or change.action == "replaced":
            fields = "".join(f"; {each}" for each in change.fields)
            tell(f"{change.action.capitalize()}: {change.record} {change.name}{fields}")
    tell(imported.summary)
    if imported.id:
        tell(f"`endgrain undo-import {imported.id}` takes it back.")


def _show_past(past: Iterable["PastImport"]) -> None:
    print_table(
        ("Import", "When", "Who", "Kind", "File", "Added", "Changed", "Undone by"),
        (
            (
                each.id,
                each.imported_at.isoformat(" ", "minutes"),
                each.who,
                each.kind,
                each.file,
                each.added,
                each.changed,
                each.undone_by,
            )
            for each in past
        ),
        "Nothing has been imported.",
    )

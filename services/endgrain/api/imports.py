"""Routes for importing files of records, and for undoing that."""

from typing import Annotated

from fastapi import Form, UploadFile

from endgrain.access.organisations import on_behalf_of
from endgrain.api.as_jobs import as_job
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, Id, Limit
from endgrain.basics.dates import DateOrder
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.words import ImportKind, Name, Note, Right
from endgrain.custody.formats.reading import Options, columns_from
from endgrain.custody.imports import undoing
from endgrain.custody.imports.importing import LARGEST_FILE, Imported, import_file
from endgrain.custody.linking.settling import reading

readers, keepers = (guarded(right, tags=["Records"]) for right in (Right.READ, Right.DECLARE))


@keepers.post("/imports", max_body_size=2 * LARGEST_FILE)
@as_job(changes=lambda given: not given["dry_run"])
def import_records(
    backend: Servers,
    caller: Caller,
    kind: Annotated[ImportKind, Form()],
    file: UploadFile,
    site: Annotated[Name | None, Form()] = None,
    supplier: Annotated[Name | None, Form(description="Whose file it is")] = None,
    column: Annotated[
        list[Note] | None, Form(description="`HEADING=COLUMN`, or `HEADING=` not to read it")
    ] = None,
    date_order: Annotated[DateOrder | None, Form()] = None,
    factor: Annotated[
        float | None, Form(description="The solid m³ in one unit of stacked measure, or in one tonne")
    ] = None,
    organisation: Annotated[Name | None, Form(description="For the host: whose records they are")] = None,
    dry_run: Annotated[bool, Form(description="Only say what it would change")] = False,
    expect: Annotated[Name | None, Form(description="A dry run's `digest`")] = None,
) -> Imported:
    """Import a sheet, a map or a harvester file: all of it, or none."""
    data, name = file.file.read(LARGEST_FILE + 1), file.filename or "upload"
    options = Options(site, supplier, columns_from(column or ()), date_order, factor)
    return import_file(
        on_behalf_of(backend.database, organisation),
        kind,
        data,
        name,
        caller.name,
        options,
        dry_run=dry_run,
        expect=expect,
    )


@readers.get("/imports")
def past_imports(backend: Servers, after: AfterId = None, limit: Limit = PAGE) -> Page[undoing.PastImport]:
    """The imports that changed something, newest first."""
    with reading(backend.database) as connection:
        return undoing.list_imports(connection, after, limit)


@keepers.post("/imports/{number}/undo")
@as_job(changes=True)
def undo_import(backend: Servers, caller: Caller, number: Id) -> undoing.Undone:
    """Give every field that an import changed its earlier value. 409 if one has been changed since."""
    return undoing.undo_import(backend.database, number, caller.name)

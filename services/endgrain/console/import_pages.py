"""Pages for importing a file: choosing it, its preview, and undoing it."""

from typing import Annotated

from fastapi import Form, Request, Response, UploadFile
from pydantic import Field

from endgrain.access.organisations import on_behalf_of
from endgrain.api import imports, tokens
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, Id
from endgrain.basics.dates import DateOrder
from endgrain.basics.errors import EndgrainError, ServerUnavailable
from endgrain.basics.text import storable
from endgrain.console.notices import partly_proposed
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.common import records
from endgrain.custody.common.problems import Outdated
from endgrain.custody.common.words import ImportKind, Name, Right
from endgrain.custody.formats.layouts import LAYOUTS
from endgrain.custody.formats.reading import Heading, Options, Reading
from endgrain.custody.imports.importing import LARGEST_FILE, Imported, import_file
from endgrain.custody.imports.uploads import drop_upload, keep_upload, kept_upload
from endgrain.servers.backend import Backend
from endgrain.sheets.headings import IGNORED
from endgrain.sheets.tables import Unmapped

keepers = guarded(Right.DECLARE)

UNDECIDED, NOT_READ = "auto", "ignore"


class Choices(records.Form):
    """What a person says on the preview."""

    upload: Name
    kind: ImportKind
    site: Name | None = None
    supplier: Name | None = None
    organisation: Name | None = None
    date_order: DateOrder | None = None
    factor: float | None = None
    heading: list[str] = Field([], max_length=1000)
    meaning: list[str] = Field([], max_length=1000)
    expect: Name | None = None
    """Sent by the button that imports."""

    @property
    def options(self) -> Options:
        columns = {
            heading: IGNORED if meaning == NOT_READ else meaning
            for heading, meaning in zip(self.heading, self.meaning, strict=False)
            if meaning != UNDECIDED
        }
        return Options(self.site, self.supplier, columns, self.date_order, self.factor)


@keepers.get("/import")
def import_form(request: Request, backend: Servers, after: AfterId = None) -> Response:
    return page(
        request,
        "import",
        past=imports.past_imports(backend, after, 10),
        organisations=tokens.organisations(backend),
    )


@keepers.post("/import", max_body_size=2 * LARGEST_FILE)
def take_file(
    request: Request,
    backend: Servers,
    caller: Caller,
    kind: Annotated[ImportKind, Form()],
    file: UploadFile,
    site: Annotated[Name | None, Form()] = None,
    organisation: Annotated[Name | None, Form()] = None,
) -> Response:
    key = keep_upload(backend.database, file.filename or "upload", file.file.read(LARGEST_FILE + 1))
    return _preview(
        request, backend, caller.name, Choices(upload=key, kind=kind, site=site, organisation=organisation)
    )


@keepers.post("/import/preview")
def preview_or_import(
    request: Request, backend: Servers, caller: Caller, choices: Annotated[Choices, Form()]
) -> Response:
    if choices.expect is None:
        return _preview(request, backend, caller.name, choices)
    name, data = kept_upload(backend.database, choices.upload)
    try:
        imported = import_file(
            on_behalf_of(backend.database, choices.organisation),
            choices.kind,
            data,
            name,
            caller.name,
            choices.options,
            expect=choices.expect,
        )
    except ServerUnavailable:
        raise
    except EndgrainError as error:
        return _preview(request, backend, caller.name, choices, isinstance(error, Outdated))
    drop_upload(backend.database, choices.upload)
    has_list = choices.kind in (ImportKind.SITES, ImportKind.DELIVERIES)
    if imported.proposed:
        return go_to(request, "/proposals", imported.summary, "wait")
    return go_to(request, f"/{choices.kind}" if has_list else "/import", imported.summary)


@keepers.post("/import/{number}/undo")
def undo(request: Request, backend: Servers, caller: Caller, number: Id) -> Response:
    undone = imports.undo_import(backend, caller, number)
    told = (
        _("The import of %(file)s is not wholly undone.")
        if undone.proposed
        else _("The import of %(file)s is undone.")
    )
    return go_to(request, "/import", *partly_proposed(told % {"file": undone.file}, undone.proposed))


def _preview(
    request: Request, backend: Backend, who: str, choices: Choices, is_outdated: bool = False
) -> Response:
    (name, data), reading = kept_upload(backend.database, choices.upload), Reading()
    result: Imported | None = None
    problem = None
    try:
        result = import_file(
            on_behalf_of(backend.database, choices.organisation),
            choices.kind,
            data,
            name,
            who,
            choices.options,
            dry_run=True,
            reading=reading,
        )
    except ServerUnavailable:
        raise
    except EndgrainError as error:
        problem = storable(str(error))
        for heading in error.headings if isinstance(error, Unmapped) else ():
            reading.saw(Heading(heading=heading, column=None))
    for heading in choices.options.columns:  # so that a wrong choice can be taken back
        reading.saw(Heading(heading=heading, column=None))
    response = page(
        request,
        "preview",
        name=name,
        choices=choices,
        chosen=dict(zip(choices.heading, choices.meaning, strict=False)),
        columns=list(LAYOUTS[choices.kind].columns),
        reading=reading,
        result=result,
        problem=problem,
        is_outdated=is_outdated,
    )
    response.status_code = 400 if problem else 200
    return response

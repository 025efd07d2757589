"""Pages for importing a file: choosing it, its preview, and undoing it."""

from typing import Annotated

from fastapi import Form, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from endgrain.access.organisations import on_behalf_of
from endgrain.access.tokens import Token
from endgrain.api import imports, tokens
from endgrain.api.as_jobs import as_job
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


class Preview(BaseModel):
    name: str
    choices: Choices
    reading: Reading
    result: Imported | None
    problem: str | None


@keepers.get("/import")
def import_form(request: Request, backend: Servers, after: AfterId = None) -> Response:
    return page(
        request,
        "import",
        past=imports.past_imports(backend, after, 10),
        organisations=tokens.organisations(backend),
    )


@keepers.post("/import", max_body_size=2 * LARGEST_FILE)
async def take_file(
    request: Request,
    backend: Servers,
    caller: Caller,
    kind: Annotated[ImportKind, Form()],
    file: UploadFile,
    site: Annotated[Name | None, Form()] = None,
    organisation: Annotated[Name | None, Form()] = None,
) -> Response:
    choices = Choices(upload="new", kind=kind, site=site, organisation=organisation)
    return await _preview_page(request, await _keep_and_preview(request, backend, caller, file, choices))


@keepers.post("/import/preview")
async def preview_or_import(
    request: Request, backend: Servers, caller: Caller, choices: Annotated[Choices, Form()]
) -> Response:
    if choices.expect is None:
        return await _preview_page(request, await _preview_kept(request, backend, caller, choices))
    try:
        imported = await _import_kept(request, backend, caller, choices)
    except ServerUnavailable:
        raise
    except EndgrainError as error:
        preview = await _preview_kept(request, backend, caller, choices)
        return await _preview_page(request, preview, isinstance(error, Outdated))
    await run_in_threadpool(drop_upload, backend.database, choices.upload)
    has_list = choices.kind in (ImportKind.SITES, ImportKind.DELIVERIES)
    if imported.proposed:
        return go_to(request, "/proposals", imported.summary, "wait")
    return go_to(request, f"/{choices.kind}" if has_list else "/import", imported.summary)


@keepers.post("/import/{number}/undo")
async def undo(request: Request, backend: Servers, caller: Caller, number: Id) -> Response:
    undone = await imports.undo_import(request, backend, caller, number)
    told = (
        _("The import of %(file)s is not wholly undone.")
        if undone.proposed
        else _("The import of %(file)s is undone.")
    )
    return go_to(request, "/import", *partly_proposed(told % {"file": undone.file}, undone.proposed))


@as_job()
def _keep_and_preview(backend: Backend, caller: Token, file: UploadFile, choices: Choices) -> Preview:
    name, data = storable(file.filename or "upload"), file.file.read(LARGEST_FILE + 1)
    kept = choices.model_copy(update={"upload": keep_upload(backend.database, name, data)})
    return _preview(backend, caller.name, kept, name, data)


@as_job()
def _preview_kept(backend: Backend, caller: Token, choices: Choices) -> Preview:
    return _preview(backend, caller.name, choices, *kept_upload(backend.database, choices.upload))


@as_job(changes=True)
def _import_kept(backend: Backend, caller: Token, choices: Choices) -> Imported:
    name, data = kept_upload(backend.database, choices.upload)
    database = on_behalf_of(backend.database, choices.organisation)
    return import_file(
        database, choices.kind, data, name, caller.name, choices.options, expect=choices.expect
    )


def _preview(backend: Backend, who: str, choices: Choices, name: str, data: bytes) -> Preview:
    reading = Reading()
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
    return Preview(name=name, choices=choices, reading=reading, result=result, problem=problem)


async def _preview_page(request: Request, preview: Preview, is_outdated: bool = False) -> Response:
    choices = preview.choices
    response = await run_in_threadpool(
        page,
        request,
        "preview",
        **dict(preview),
        chosen=dict(zip(choices.heading, choices.meaning, strict=False)),
        columns=list(LAYOUTS[choices.kind].columns),
        is_outdated=is_outdated,
    )
    response.status_code = 400 if preview.problem else 200
    return response

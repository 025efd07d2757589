"""Routes for closing a delivery or a month, and for its signed statements."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from endgrain.api.as_jobs import as_job
from endgrain.api.downloads import download, file_name, saved_as
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, Id
from endgrain.api.turns import REPORTING
from endgrain.custody.closing import issuing, signing
from endgrain.custody.closing.closed import Closed, Closing, closing_numbered, list_closed
from endgrain.custody.closing.periods import Asked
from endgrain.custody.closing.preview import Preview, preview_of
from endgrain.custody.closing.signing import Close, Reopen
from endgrain.custody.closing.versions import version_numbered
from endgrain.custody.common.paging import Page
from endgrain.custody.common.words import Right
from endgrain.custody.proof.dossier.label import Version
from endgrain.custody.proof.vouching import vouching
from endgrain.custody.reports.accounts import accounting
from endgrain.servers.backend import Backend

auditors, managers = (guarded(right, tags=["Closing"]) for right in (Right.AUDIT, Right.MANAGE))

PERIODS_A_PAGE = 12
"""Each is held against today's figures, which means reading it."""


@auditors.get("/closings", dependencies=[REPORTING])
def closings(
    backend: Servers, after: AfterId = None, limit: Annotated[int, Query(ge=1, le=100)] = PERIODS_A_PAGE
) -> Page[Closed]:
    """The latest version of each delivery and month that has been closed, with a count of its later facts."""
    with accounting(backend.database) as connection:
        return list_closed(connection, after, limit)


@auditors.get("/closings/preview")
@as_job()
def preview(backend: Servers, asked: Annotated[Asked, Query()]) -> Preview:
    """What closing would sign: the figures, all that is open, and the digest to send back."""
    with vouching(backend.database) as connection:
        return preview_of(connection, asked.period(connection))


@managers.post("/closings", status_code=201)
@as_job(changes=True)
def close(backend: Servers, caller: Caller, asked: Close) -> Version:
    """Sign what the preview showed. If anything has changed since, the answer is 409."""
    return signing.close(backend, asked, caller.name)


@managers.post("/closings/reopen")
def reopen(backend: Servers, caller: Caller, asked: Reopen) -> Version:
    """Say that the latest version no longer stands. It is kept."""
    return signing.reopen(backend.database, asked, caller.name)


@auditors.get("/closings/{number}", dependencies=[REPORTING])
def closing(backend: Servers, number: Id) -> Closing:
    """A version as it was signed, with the later facts and its period's other versions."""
    with accounting(backend.database) as connection:
        return closing_numbered(connection, number)


@auditors.get("/closings/{number}/statement.zip", response_class=StreamingResponse)
@as_job(shows_photos=True)
def signed_statement(backend: Servers, number: Id) -> StreamingResponse:
    """The signed statement: its PDF, its data and its dossier."""
    name = _file_name(backend, number, "statement.zip")
    return download(lambda out: issuing.write_statement(backend, out, number), name, "application/zip")


@auditors.get("/closings/{number}/statement.pdf", response_class=Response)
def statement_pdf(backend: Servers, number: Id) -> Response:
    """Only its PDF, to read. The signature is on the ZIP file."""
    name = _file_name(backend, number, "statement.pdf")
    with backend.database.snapshot() as connection:
        return Response(
            issuing.pdf_of(connection, number), media_type="application/pdf", headers=saved_as(name)
        )


def _file_name(backend: Backend, number: int, usual: str) -> str:
    with backend.database.snapshot() as connection:
        version = version_numbered(connection, number)
    return file_name(usual, version.name[:40], f"v{version.version}", dated=False)

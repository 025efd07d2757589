"""Routes for auditors: exports, dossiers and the history."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from endgrain.api.as_jobs import as_job
from endgrain.api.downloads import download, file_name, scope_words, telling_closed
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_PAGE
from endgrain.custody.answers.past import HistoryFilter, search_history
from endgrain.custody.answers.search import LogFilter
from endgrain.custody.closing.live import closed_in_export
from endgrain.custody.common.months import Month
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.words import Format, Name, Right
from endgrain.custody.history.audit import Audit, audit
from endgrain.custody.history.entries import Entry
from endgrain.custody.linking.settling import reading
from endgrain.custody.proof.dossier.key import signing_key
from endgrain.custody.proof.dossier.packing import write_dossier
from endgrain.custody.proof.dossier.seal import public_hex
from endgrain.custody.proof.exporting import export
from endgrain.custody.reports.accounts import accounting

router, auditors = (guarded(right, tags=["Proof"]) for right in (Right.READ, Right.AUDIT))


class HistoryQuery(HistoryFilter):
    after: str | None = Field(None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before")
    limit: int = Field(PAGE, ge=1, le=LARGEST_PAGE)


class Key(BaseModel):
    key: str


@router.get("/exports/{form}", response_class=StreamingResponse)
@as_job()
def exported(backend: Servers, form: Format, wanted: Annotated[LogFilter, Query()]) -> StreamingResponse:
    """The logs that a search finds, as CSV, EUDR GeoJSON or EPCIS 2.0; a reconciliation; or a statement."""
    usual, media_type = form.file
    name = file_name(usual, *scope_words(wanted))
    with accounting(backend.database) as connection:
        file = download(lambda out: export(connection, form, wanted, out), name, media_type)
        return telling_closed(file, closed_in_export(connection, form, wanted))


@router.get("/dossier", response_class=StreamingResponse)
@as_job(shows_photos=True)
def dossier(
    backend: Servers,
    caller: Caller,
    log: Name | None = None,
    delivery: Name | None = None,
    month: Month | None = None,
) -> StreamingResponse:
    """A signed ZIP file for one log, one delivery or one month."""
    return download(
        lambda out: write_dossier(backend, out, caller.name, log, delivery, month),
        file_name("dossier.zip", log, delivery, month),
        "application/zip",
    )


@router.get("/key")
def public_key(backend: Servers) -> Key:
    """The public key that this installation's dossiers are signed with."""
    return Key(key=public_hex(signing_key(backend.database)))


@router.get("/history")
def history(backend: Servers, query: Annotated[HistoryQuery, Query()]) -> Page[Entry]:
    """The hash-chained history, newest first."""
    with reading(backend.database) as connection:
        return search_history(connection, query, query.after, query.limit)


@auditors.get("/audit")
@as_job()
def audited(
    backend: Servers,
    anchor: Annotated[Name | None, Query(description="A `head` that was noted earlier")] = None,
) -> Audit:
    """Check the whole history, and every row against it."""
    with reading(backend.database) as connection:
        return audit(connection, anchor)

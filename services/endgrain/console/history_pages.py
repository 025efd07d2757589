"""The history, with its filters and the page that each entry leads to."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from endgrain.api import proofs
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.console.rendering import page, url
from endgrain.custody.answers.past import RECORDS, Topic
from endgrain.custody.common.words import Right
from endgrain.custody.history.audit import Audit
from endgrain.custody.history.entries import Entry

readers = guarded(Right.READ)

LISTS = {
    "reviews": "/decisions",
    "proposals": "/proposals?state=any",
    "species_names": "/species",
    "camera_regions": "/cameras",
}


class HistoryForm(proofs.HistoryQuery):
    verify: bool = False


@readers.get("/history")
async def history(
    request: Request, backend: Servers, caller: Caller, query: Annotated[HistoryForm, Query()]
) -> Response:
    audit = await proofs.audited(request, backend) if query.verify and caller.may(Right.AUDIT) else None
    return await run_in_threadpool(_history_page, request, backend, caller, query, audit)


def _history_page(
    request: Request, backend: Servers, caller: Caller, query: HistoryForm, audit: Audit | None
) -> Response:
    found = proofs.history(backend, query)
    return page(
        request,
        "history",
        found=found,
        links={entry.number: _link(entry, caller.organisation) for entry in found.items},
        wanted=query.model_dump(mode="json", exclude={"after", "limit", "verify"}),
        topics=list(Topic),
        audit=audit,
        key=proofs.public_key(backend).key,
    )


def _link(entry: Entry, organisation: str) -> str | None:
    row, pages = entry.row, {subject: f"/{kind}" for kind, subject in RECORDS.items()}
    if entry.change == "delete":
        return None
    if entry.subject in pages:
        return url(pages[entry.subject], name=entry.key.removeprefix(f"{organisation}/"))
    if entry.subject == "unloadings":
        return url("/delivery", name=row["delivery"].removeprefix(f"{organisation}/"))
    if log := row.get("log"):
        return f"/logs/{log}"
    if photo := entry.key if entry.subject in ("photos", "outcomes") else row.get("photo_id"):
        return f"/photos/{photo}"
    return LISTS.get(entry.subject)

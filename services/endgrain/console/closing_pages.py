"""Pages for closing a delivery or a month, and for what was signed."""

import datetime
from typing import Annotated

from fastapi import Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from endgrain.api import closings
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, Id
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.closing.matters import Topic
from endgrain.custody.closing.periods import Asked
from endgrain.custody.closing.signing import Close, Reopen
from endgrain.custody.closing.wording import state_words
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.months import month_of
from endgrain.custody.common.words import Right

auditors, managers = guarded(Right.AUDIT), guarded(Right.MANAGE)

HELPERS = {"topics": list(Topic), "state_words": state_words, "is_log_id": parse_log_id}


class CloseForm(Close):
    form_key: str = ""


class ReopenForm(Reopen):
    form_key: str = ""


@auditors.get("/closings")
def closing_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    last_month = month_of(datetime.date.today().replace(day=1) - datetime.timedelta(days=1))
    return page(request, "closings", found=closings.closings(backend, after), last_month=last_month)


@auditors.get("/closings/preview")
async def preview_page(request: Request, backend: Servers, asked: Annotated[Asked, Query()]) -> Response:
    preview = await closings.preview(request, backend, asked)
    return await run_in_threadpool(page, request, "closing_preview", preview=preview, **HELPERS)


@managers.post("/closings")
async def close(
    request: Request, backend: Servers, caller: Caller, asked: Annotated[CloseForm, Form()]
) -> Response:
    version = await closings.close(request, backend, caller, asked)
    return go_to(request, f"/closings/{version.id}", _("It is closed and signed."))


@managers.post("/closings/reopen")
def reopen(
    request: Request, backend: Servers, caller: Caller, asked: Annotated[ReopenForm, Form()]
) -> Response:
    version = closings.reopen(backend, caller, asked)
    return go_to(request, f"/closings/{version.id}", _("It is reopened."))


@auditors.get("/closings/{number}")
def closing_page(request: Request, backend: Servers, number: Id) -> Response:
    return page(request, "closing", closing=closings.closing(backend, number), **HELPERS)

"""A form that is sent twice, or a request that repeats its Idempotency-Key, acts once."""

import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from io import BytesIO
from typing import Any, cast

import anyio
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from endgrain.access.submits import Submit
from endgrain.api.bodies import may_be_json
from endgrain.servers.backend import Backend

POLL_SECONDS = 0.1


async def once(
    request: Request,
    handler: Callable[[Request], Awaitable[Response]],
    backend: Backend,
    limits: dict[str, Any],
) -> Response:
    """A second one waits for the first one's answer. After a refusal it may be sent again."""
    key, credential = request.headers.get("idempotency-key"), request.headers.get("authorization")
    if credential and not key:
        return await handler(request)
    is_json = "json" in request.headers.get("content-type", "") and may_be_json(request)
    body = await request.body() if is_json else await run_in_threadpool(_digest, await request.form(**limits))
    asked = [credential, key, request.method, request.scope["path"], request.url.query]
    submit = Submit(backend.database, json.dumps(asked).encode() + body)
    deadline = time.monotonic() + backend.settings.patience_seconds
    while not await run_in_threadpool(submit.begin):
        if kept := await run_in_threadpool(submit.answer):
            return _unpacked(kept)
        if time.monotonic() > deadline:
            raise HTTPException(409, "The same request is still being carried out.")
        await anyio.sleep(POLL_SECONDS)
    answer = None
    try:
        response = await handler(request)
        answer = _packed(response) if response.status_code < 400 else None
        return response
    finally:
        with anyio.CancelScope(shield=True):  # the browser has dropped this request for its repeat
            await run_in_threadpool(submit.end, answer)


def _digest(form: FormData) -> bytes:
    """It holds the form's key, which is secret and new on every page."""
    fields = []
    for name, value in form.multi_items():
        if isinstance(value, str):
            fields.append([name, value])
        else:
            digest = hashlib.file_digest(cast(BytesIO, value.file), "sha256").hexdigest()
            fields.append([name, str(value.filename), digest])
            value.file.seek(0)
    return json.dumps(fields).encode()


def _packed(response: Response) -> bytes:
    return json.dumps([response.status_code, response.headers.items()]).encode() + b"\n" + response.body


def _unpacked(packed: bytes) -> Response:
    head, _, body = packed.partition(b"\n")
    status, headers = json.loads(head)
    response = Response(body, status)
    response.raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
    return response

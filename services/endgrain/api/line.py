"""Routes for a scanner on the line, which sorts each log by its answer."""

import time
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Self

from fastapi import Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, true

from endgrain.access.tokens import Token
from endgrain.api.bodies import with_line_frame
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, Id, Limit
from endgrain.api.photos import refuse_tied_camera
from endgrain.api.turns import in_turn
from endgrain.custody.common.log_numbers import ENDS
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.words import Name, Right, Role
from endgrain.custody.line.answering import answer_open
from endgrain.custody.line.asking import line_log, list_line_logs
from endgrain.custody.line.scans import LineLog, Number, Scan
from endgrain.db.line_tables import line_logs
from endgrain.imaging.decode import MAX_BYTES
from endgrain.ingest.scans import receive_scan
from endgrain.servers.backend import Backend

scanners = guarded(Right.SCAN, stores=True, tags=["Line"])
readers = guarded(Right.READ_SCANS, tags=["Line"])

LONGEST_WAIT = 60
WAIT = "How many seconds to wait for the final answer"
NOT_FINAL: dict[int | str, dict[str, object]] = {
    202: {"model": LineLog, "description": "It is not final yet"}
}


class ScanForm(Scan):
    files: list[UploadFile] = Field(
        [], description="One for each end. With none, the camera's frames are used"
    )
    wait: float = Field(10, ge=0, le=LONGEST_WAIT, description=WAIT)

    @model_validator(mode="after")
    def _names_a_log(self) -> Self:
        """The time of the request will not do, since one that is sent again would mean a later log."""
        if not self.files and self.passed_at is None:
            raise ValueError("give the log's pictures as `files`, or `passed_at` for a camera's own frames")
        return self


@scanners.post("/line/logs", max_body_size=ENDS * MAX_BYTES, responses=NOT_FINAL)
async def ask_about_log(
    request: Request,
    response: Response,
    backend: Servers,
    caller: Caller,
    form: Annotated[ScanForm, Form(media_type="multipart/form-data")],
) -> LineLog:
    """Put a scanned log on record, and answer for it. Sending it again acts once."""
    refuse_tied_camera(caller, form.camera)
    received_at, deadline = datetime.now(UTC), time.monotonic() + form.wait
    pictures = [partial(with_line_frame, backend, file) for file in form.files]
    async with in_turn(request, "scanned logs", 3):  # apart from uploads, so that none can hold the line up
        number = await run_in_threadpool(receive_scan, backend, form, pictures, received_at)
    return await _awaited(request, response, backend, number, true(), deadline)


@readers.get("/line/logs/{scan}", responses=NOT_FINAL)
async def one_answer(
    request: Request,
    response: Response,
    backend: Servers,
    caller: Caller,
    scan: Id,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description=WAIT)] = 0,
) -> LineLog:
    """A scanned log by its `id`, with what the line was told."""
    return await _awaited(request, response, backend, scan, _readable(caller), time.monotonic() + wait)


@readers.get("/line/logs")
def answers(
    backend: Servers,
    caller: Caller,
    camera: Name | None = None,
    number: Number | None = None,
    after: AfterId = None,
    limit: Limit = PAGE,
) -> Page[LineLog]:
    """Scanned logs, newest first. A number is there once for each time that it has come round."""
    if number and not camera:
        raise HTTPException(422, "A number is a camera's own, so give the `camera` too.")
    which = _readable(caller)
    for column, value in ((line_logs.c.camera, camera), (line_logs.c.number, number)):
        which &= column == value if value else true()
    with backend.database.snapshot() as connection:
        return list_line_logs(connection, which, after, limit)


def _readable(caller: Token) -> ColumnElement[bool]:
    """A camera's token reads the answers of the cameras that it may send for."""
    if caller.role is not Role.CAMERA:
        return true()
    is_own = line_logs.c.organisation == caller.organisation
    return is_own & (line_logs.c.camera == caller.camera) if caller.camera else is_own


async def _awaited(
    request: Request,
    response: Response,
    backend: Backend,
    number: int,
    which: ColumnElement[bool],
    deadline: float,
) -> LineLog:
    def look() -> LineLog:
        answer_open(backend.database, [number])
        with backend.database.snapshot() as connection:
            return line_log(connection, number, which)

    if not (found := await run_in_threadpool(look)).final and (seconds := deadline - time.monotonic()) > 0:
        await request.app.state.awaited_logs.wait(number, seconds)
        found = await run_in_threadpool(look)
    response.status_code = 200 if found.final else 202
    return found

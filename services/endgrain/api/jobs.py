"""Routes for a caller's own jobs: how far each has come, and its answer."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import anyio
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, select
from starlette.types import Receive, Scope, Send

from endgrain.api.guard import backend_of, caller_of, guarded
from endgrain.api.job_calls import JSON, LOST, error_in
from endgrain.api.parameters import LARGEST_PAGE, Id
from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.words import Right
from endgrain.db.database import AnyRow, Database
from endgrain.db.job_tables import api_jobs as jobs
from endgrain.queues import api_jobs
from endgrain.queues.api_jobs import Claim, File, State
from endgrain.queues.current_job import JobStep

router = guarded(Right.READ, tags=["Jobs"])


class Progress(BaseModel):
    step: JobStep
    done: int | None = Field(description="Of this step's records, logs or pictures, if it counts them")
    total: int | None


class Job(BaseModel):
    id: int
    call: str = Field(description="Such as `POST /api/imports`")
    state: State
    progress: Progress | None = Field(description="While it is running")
    asked_at: datetime
    answer: str = Field(description="The address of its answer, or of its error")


@router.get("/jobs")
def own_jobs(request: Request) -> list[Job]:
    """This token's jobs, oldest first."""
    with backend_of(request).database.connect() as connection:
        return list(map(_shown, connection.execute(_own(request).order_by(jobs.c.id).limit(LARGEST_PAGE))))


@router.get("/jobs/{job}")
def own_job(request: Request, job: Id) -> Job:
    """How far a job has come. Asking keeps it for another ten minutes."""
    return _shown(_kept(request, job))


@router.get("/jobs/{job}/answer", responses={202: {"model": Job, "description": "It is not finished"}})
def job_answer(request: Request, job: Id) -> Response:
    """What its call would have answered, with the same status and headers. A file is given once."""
    return answer_of(request, job) or accepted(own_job(request, job))


def accepted(job: Job) -> Response:
    headers = {"Location": f"/api/jobs/{job.id}", "Preference-Applied": "respond-async", "Retry-After": "1"}
    return JSONResponse(job.model_dump(mode="json"), 202, headers)


def answer_of(request: Request, job: int, is_last_time: bool = False) -> Response | None:
    """None while it is unfinished. It raises the job's error."""
    row, database = _kept(request, job), backend_of(request).database
    if row.state in (State.WAITING, State.RUNNING):
        return None
    answer, claim = json.loads(row.answer), Claim(job, row.claim)
    if row.state == State.FAILED:
        raise error_in(answer)
    if row.outcome is not None:
        body = row.outcome
    elif answer["headers"] == JSON:
        body = b"".join(_parts(database, claim, answer["parts"]))
    else:
        return _StoredFile(database, claim, answer, is_last_time)
    if is_last_time:
        drop_job(database, job)
    return Response(body, row.status, JSON)


def drop_job(database: Database, job: int, *only_if: ColumnElement[bool]) -> bool:
    with database.transaction() as connection:
        return api_jobs.drop(connection, job, *only_if)


class _StoredFile(StreamingResponse):
    """It is sent a part at a time, and a slow reader holds no connection."""

    def __init__(self, database: Database, claim: Claim, answer: dict[str, Any], is_last_time: bool) -> None:
        self._database, self._claim, self._is_over = database, claim, is_last_time
        parts = _parts(database, claim, answer["parts"])
        super().__init__(self._chunks(next(parts, b""), parts), headers=answer["headers"])

    def _chunks(self, first: bytes, others: Iterator[bytes]) -> Iterator[bytes]:
        yield first
        yield from others
        self._is_over = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            if self._is_over:
                with anyio.CancelScope(shield=True), suppress(ServerUnavailable):
                    await run_in_threadpool(drop_job, self._database, self._claim.job)


def _parts(database: Database, claim: Claim, count: int) -> Iterator[bytes]:
    for number in range(1, count + 1):
        with database.transaction() as connection:
            if (data := api_jobs.read_part(connection, claim, File.ANSWER, number)) is None:
                raise ServerUnavailable(f"A photo has just been erased, or else: {LOST}")
            if number % 10 == 0:
                api_jobs.keep(connection, claim.job)
        yield data


def _own(request: Request) -> Select[*tuple[Any, ...]]:
    caller = caller_of(request)
    return select(jobs).where(jobs.c.token_id == caller.id, jobs.c.organisation == caller.organisation)


def _kept(request: Request, job: int) -> AnyRow:
    with backend_of(request).database.transaction() as connection:
        if (row := connection.execute(_own(request).where(jobs.c.id == job)).one_or_none()) is None:
            raise NotFound(f"There is no job {job}. A job is kept for ten minutes, and a file is given once.")
        api_jobs.keep(connection, job)
        return row


def _shown(row: AnyRow) -> Job:
    return Job(
        id=row.id,
        call=row.call,
        state=row.state,
        progress=row.step and Progress(step=row.step, done=row.done, total=row.total),
        asked_at=row.asked_at,
        answer=f"/api/jobs/{row.id}/answer",
    )

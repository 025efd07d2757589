"""Has the `api-jobs` worker run a route's function. Its caller waits for the answer, or gets the job."""

import inspect
import math
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import func, select
from starlette.datastructures import UploadFile

from endgrain.api.failures import is_api
from endgrain.api.guard import backend_of, caller_of
from endgrain.api.job_calls import FUNCTIONS, Call, Function, adapter, name_of
from endgrain.api.jobs import accepted, answer_of, drop_job, own_job
from endgrain.api.quotas import too_many
from endgrain.api.turns import in_turn
from endgrain.basics.errors import ServerUnavailable
from endgrain.basics.text import _, storable
from endgrain.db.database import Database
from endgrain.db.job_tables import api_jobs as jobs
from endgrain.queues import api_jobs
from endgrain.queues.api_jobs import IS_UNFINISHED, PART_BYTES, File

Given = ParamSpec("Given")
Answer = TypeVar("Answer")

SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.5
KEEPING_SECONDS = 60
MOST_UNFINISHED = 200
"""Of one organisation."""
PREFERS_JOB = re.compile(r"(?i)(^|,)\s*respond-async\s*($|[,;])")
_PREFER = Annotated[
    list[str] | None, Header(description="With `respond-async`, the answer is 202 and a job to ask about")
]


def as_job(
    changes: Callable[[Mapping[str, Any]], bool] | bool = False, shows_photos: bool = False
) -> Callable[[Callable[Given, Answer]], Callable[Concatenate[Request, Given], Awaitable[Answer]]]:
    """The function takes a `backend` and at most one upload. It gives a model or a `Download`.

    One that `changes` something, as a rule or by its arguments, goes on when its caller has gone. It must
    call `keep_outcome`. A page awaits what this gives, with the request first, and gets the model.
    """

    def decorate(function: Function) -> Any:
        FUNCTIONS[name_of(function)], signature = function, inspect.signature(function)

        async def route(request: Request, *arguments: Any, prefer: _PREFER = None, **named: Any) -> Any:
            given = signature.bind(*arguments, **named).arguments
            is_change = changes(given) if callable(changes) else changes
            job = await _enqueue(request, function, given, changes=is_change, shows_photos=shows_photos)
            if PREFERS_JOB.search(",".join(prefer or ())):
                return accepted(await run_in_threadpool(own_job, request, job))
            answer = await _awaited(request, job, is_change)
            return (
                answer if is_api(request) else adapter(function, "return").validate_json(bytes(answer.body))
            )

        request, _arguments, prefer, _named = inspect.signature(route).parameters.values()
        route.__name__, route.__doc__ = function.__name__, function.__doc__
        route.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=[request, *signature.parameters.values(), prefer]
        )
        return route

    return decorate


async def _enqueue(request: Request, function: Function, given: Mapping[str, Any], **traits: bool) -> int:
    database = backend_of(request).database
    languages = "" if is_api(request) else request.headers.get("accept-language", "")
    call = Call.of(function, given, database.actor, languages)
    upload = next((each for each in given.values() if isinstance(each, UploadFile)), None)

    def store() -> int:
        if upload:
            backend_of(request).require_room(upload.size or 0)
        with database.transaction() as connection:
            own = select(func.count()).where(
                IS_UNFINISHED, jobs.c.organisation == database.actor.organisation
            )
            if (connection.scalar(own) or 0) >= MOST_UNFINISHED:
                raise too_many(_("Your organisation has too many imports and exports waiting."), 30)
            job = api_jobs.enqueue(
                connection,
                database.actor.organisation,
                token_id=caller_of(request).id,
                call=storable(f"{request.method} {request.scope['path']}"),
                status=request.scope["route"].status_code or 200,
                **traits,
            )
            api_jobs.write_file(connection, job, File.CALL, [call.packed()])
            if upload:
                api_jobs.write_file(
                    connection, job, File.UPLOAD, iter(partial(upload.file.read, PART_BYTES), b"")
                )
            return job

    async with in_turn(request, "files for jobs" if upload else "new jobs", 1):
        return await run_in_threadpool(store)


@dataclass
class Lookout:
    """All the requests that wait for jobs share one question to Postgres."""

    asked_at: float = -math.inf
    known_at: float = -math.inf
    unfinished: set[int] = field(default_factory=set)
    worker_seen_at: float = -math.inf

    async def look(self, database: Database, unless_within: float) -> None:
        if (now := time.monotonic()) - self.asked_at >= unless_within:
            self.asked_at = now
            unfinished, has_worker = await run_in_threadpool(self._ask, database)
            if now > self.known_at:
                self.known_at, self.unfinished = now, unfinished
                self.worker_seen_at = now if has_worker else self.worker_seen_at

    @staticmethod
    def _ask(database: Database) -> tuple[set[int], bool]:
        with database.connect() as connection:
            unfinished = set(connection.scalars(select(jobs.c.id).where(IS_UNFINISHED)))
            return unfinished, api_jobs.has_worker(connection)


async def _awaited(request: Request, job: int, is_change: bool) -> Response:
    """It holds no thread and no connection while it waits."""
    backend, lookout = backend_of(request), request.app.state.lookout
    began = checked = time.monotonic()
    try:
        while True:
            pause = min(max(SHORTEST_PAUSE, (time.monotonic() - began) / 10), LONGEST_PAUSE)
            await anyio.sleep(pause)
            # A change is waited for all the same, since a repeat of its request is given this answer.
            if not is_change and await request.is_disconnected():
                raise HTTPException(400, "The caller has gone.")
            await lookout.look(backend.database, pause)
            if lookout.known_at - max(began, lookout.worker_seen_at) > backend.settings.patience_seconds:
                return await run_in_threadpool(_give_up, request, job)
            is_over = lookout.known_at > checked and job not in lookout.unfinished
            if is_over or time.monotonic() > checked + KEEPING_SECONDS:
                checked = time.monotonic()
                if answer := await run_in_threadpool(answer_of, request, job, is_last_time=True):
                    return answer
    except BaseException:
        with anyio.CancelScope(shield=True), suppress(ServerUnavailable):
            await run_in_threadpool(drop_job, backend.database, job, ~(jobs.c.changes & IS_UNFINISHED))
        raise


def _give_up(request: Request, job: int) -> Response:
    """With no worker alive. A caller who is told so must be able to trust that nothing will change."""
    database = backend_of(request).database
    if not drop_job(database, job, jobs.c.outcome.is_(None)):
        with database.transaction() as connection:
            api_jobs.take_back_lost(connection, (), backend_of(request).settings.max_attempts)
        if answer := answer_of(request, job, is_last_time=True):
            return answer
    raise ServerUnavailable("No api-jobs worker is running.")

"""A process that does one job after another, each as its caller."""

import sys
import tempfile
import time
from contextlib import suppress
from contextvars import Context
from multiprocessing.connection import Connection as PipeEnd

import psutil
import structlog
from pydantic import BaseModel
from sqlalchemy import Connection, select, update

from endgrain.access.tokens import is_unexpired
from endgrain.api.job_calls import LOST, Call, error_as_answer
from endgrain.basics.domain import HOST
from endgrain.basics.errors import ServerUnavailable
from endgrain.console.translation import speak
from endgrain.custody.common.problems import Forbidden
from endgrain.db.access_tables import tokens
from endgrain.db.database import Database
from endgrain.db.job_tables import api_jobs
from endgrain.queues.api_jobs import Claim, File, State, finish, read_file, write_file
from endgrain.queues.current_job import CURRENT_JOB, JobStep
from endgrain.running.journal import start_journal
from endgrain.running.settings import load_settings
from endgrain.servers.backend import Backend

journal = structlog.get_logger(__name__)

REPORTING_SECONDS = 0.5


class Superseded(BaseException):
    """The job has been dropped, or given to another attempt. No handler of errors should catch this."""


class Attempt:
    def __init__(self, database: Database, claim: Claim) -> None:
        self._database, self._claim = database, claim
        self._own = update(api_jobs).where(claim.holds)
        self._reported: tuple[JobStep | None, float] = None, 0

    def report(self, step: JobStep, done: int | None, total: int | None) -> None:
        if step is not self._reported[0] or time.monotonic() > self._reported[1] + REPORTING_SECONDS:
            self._reported = step, time.monotonic()
            with self._database.transaction() as connection:
                self._set(connection, step=step, done=done, total=total)

    def keep_outcome(self, connection: Connection, outcome: BaseModel) -> None:
        _require_live_token(self._database, self._claim)  # it may have been revoked while the job ran
        self._set(connection, outcome=outcome.model_dump_json(by_alias=True))

    def _set(self, connection: Connection, **values: object) -> None:
        if not connection.execute(self._own.where(api_jobs.c.state == State.RUNNING).values(values)).rowcount:
            raise Superseded


def _require_live_token(database: Database, claim: Claim) -> None:
    its_token = select(tokens.c.id).join(api_jobs, api_jobs.c.token_id == tokens.c.id).where(claim.holds)
    with database.connect() as connection:
        if connection.scalar(its_token.where(tokens.c.revoked_at.is_not(None) | ~is_unexpired)):
            raise Forbidden("Nothing is changed, because your token has been revoked or has expired.")


def take_jobs(backend: Backend, pipe: PipeEnd) -> None:
    with pipe, suppress(EOFError, ConnectionError):  # the service has no more use for it
        while True:
            claim = pipe.recv()
            with suppress(Superseded):
                Context().run(_do, backend, claim)
            pipe.send(psutil.Process().memory_info().rss)


def _do(backend: Backend, claim: Claim) -> None:
    CURRENT_JOB.set(Attempt(backend.database, claim))
    began = time.monotonic()
    try:
        _answer(backend, claim)
    except Exception as error:
        answer = error_as_answer(error)
        if answer["error"] is None:
            journal.exception("a job failed", job=claim.job)
        with backend.database.transaction() as connection:
            finish(connection, claim, State.FAILED, answer)
    journal.info("job", job=claim.job, seconds=round(time.monotonic() - began, 3))


def _answer(backend: Backend, claim: Claim) -> None:
    _require_live_token(backend.database, claim)
    with tempfile.TemporaryFile() as upload:
        with backend.database.connect() as connection:
            packed = b"".join(read_file(connection, claim, File.CALL))
            upload.writelines(read_file(connection, claim, File.UPLOAD))
        if not packed:
            raise ServerUnavailable(LOST)
        upload.seek(0)
        call = Call.unpacked(packed)
        speak(call.languages)
        headers, body = call.make(backend, upload)
    if call.actor.organisation != HOST:  # or files that are never fetched could fill the disk under the line
        backend.acting_as(call.actor).require_room(int(headers.get("content-length", 0)))
    with backend.database.transaction() as connection:
        parts = write_file(connection, claim.job, File.ANSWER, body)
        if not finish(connection, claim, State.DONE, {"headers": headers, "parts": parts}):
            raise Superseded


if __name__ == "__main__":
    start_journal("api-jobs")
    take_jobs(Backend(load_settings()), PipeEnd(int(sys.argv[1])))

"""What long work tells the API's job that runs it. In a command, where there is no job, this does nothing."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from enum import StrEnum
from typing import Protocol, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

Item = TypeVar("Item")


class JobStep(StrEnum):
    READING = "reading"
    COMPARING = "comparing"
    SAVING = "saving"
    RECORDING = "recording"
    GATHERING = "gathering"
    DRAWING = "drawing"


class CurrentJob(Protocol):
    def report(self, step: JobStep, done: int | None, total: int | None) -> None: ...

    def keep_outcome(self, connection: Connection, outcome: BaseModel) -> None: ...


CURRENT_JOB: ContextVar[CurrentJob | None] = ContextVar("current_job", default=None)


def report(step: JobStep, done: int | None = None, total: int | None = None) -> None:
    if job := CURRENT_JOB.get():
        job.report(step, done, total)


def reported(step: JobStep, items: Iterable[Item], total: int | None = None) -> Iterator[Item]:
    for done, item in enumerate(items):
        report(step, done, total)
        yield item


def keep_outcome(connection: Connection, outcome: BaseModel) -> None:
    """Call it last in the transaction that makes the job's change. Then no later attempt makes it again."""
    if job := CURRENT_JOB.get():
        job.keep_outcome(connection, outcome)

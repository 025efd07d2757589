"""The queue of the API's jobs, such as imports. It lies in Postgres, which also wakes the worker."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import timedelta
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    column,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
    table,
    update,
)

from endgrain.db.job_tables import api_job_parts, api_jobs
from endgrain.db.locks import Lock, hold

CHANNEL = "api_jobs"
PART_BYTES = 1 << 20
KEPT_FOR = timedelta(minutes=10)
"""After a job was last asked about. Only one that changes something is carried out even so."""
MOST_FOR_TOKEN, MOST_FOR_ORGANISATION = 1, 2
"""Running at once."""


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class File(StrEnum):
    CALL = "call"
    UPLOAD = "upload"
    ANSWER = "answer"


class Claim(NamedTuple):
    """One attempt at a job."""

    job: int
    key: UUID

    @property
    def holds(self) -> ColumnElement[bool]:
        return (api_jobs.c.id == self.job) & (api_jobs.c.claim == self.key)


IS_UNFINISHED = api_jobs.c.state.in_([State.WAITING, State.RUNNING])
_LATER = func.clock_timestamp() + KEPT_FOR
_locks = table("pg_locks", *map(column, ("locktype", "database", "classid", "objid", "objsubid", "pid")))
_databases = table("pg_database", column("oid"), column("datname"))
_WORKERS = select(_locks.c.pid).where(
    _locks.c.locktype == "advisory",
    _locks.c.classid == int(Lock.API_WORKER),
    _locks.c.objsubid == 2,
    _locks.c.database.in_(select(_databases.c.oid).where(_databases.c.datname == func.current_database())),
)


def enqueue(connection: Connection, organisation: str, **fields: object) -> int:
    """Organisations take turns: a job goes behind its own organisation's, and behind one of each other's."""
    turn = api_jobs.c.turn
    latest = func.greatest(func.min(turn), func.max(turn).filter(api_jobs.c.organisation == organisation), 0)
    values = {"organisation": organisation, "state": State.WAITING, "kept_until": _LATER, **fields}
    adding = insert(api_jobs).values(turn=select(latest + 1).where(IS_UNFINISHED).scalar_subquery(), **values)
    _wake_workers(connection)
    return int(connection.execute(adding.returning(api_jobs.c.id)).scalar_one())


def write_file(connection: Connection, job: int, file: File, chunks: Iterable[bytes]) -> int:
    """Returns the number of its parts."""
    count = 0
    for count, data in enumerate(chunks, 1):
        connection.execute(insert(api_job_parts).values(job_id=job, file=file, number=count, data=data))
    return count


def read_part(connection: Connection, claim: Claim, file: File, number: int) -> bytes | None:
    """Numbers begin at 1."""
    part = select(api_job_parts.c.data).join(api_jobs).where(claim.holds)
    data: bytes | None = connection.scalar(
        part.where(api_job_parts.c.file == file, api_job_parts.c.number == number)
    )
    return data


def read_file(connection: Connection, claim: Claim, file: File) -> Iterator[bytes]:
    number = 0
    while (data := read_part(connection, claim, file, number := number + 1)) is not None:
        yield data


def keep(connection: Connection, job: int) -> None:
    """Its caller is still there."""
    connection.execute(update(api_jobs).where(_unlocked(api_jobs.c.id == job)).values(kept_until=_LATER))


def drop(connection: Connection, job: int, *only_if: ColumnElement[bool]) -> bool:
    """With its files. If it is running, its worker stops it."""
    _wake_workers(connection)
    return bool(connection.execute(delete(api_jobs).where(api_jobs.c.id == job, *only_if)).rowcount)


def drop_forgotten(connection: Connection) -> None:
    is_owed = api_jobs.c.changes & IS_UNFINISHED
    connection.execute(delete(api_jobs).where(_unlocked(api_jobs.c.kept_until < func.now(), ~is_owed)))


def announce_worker(connection: Connection, node: str) -> None:
    """It counts as alive while this connection is, and hears of every job that is added or dropped."""
    connection.execute(select(func.pg_advisory_lock_shared(int(Lock.API_WORKER), _key_of(node))))
    connection.exec_driver_sql(f"LISTEN {CHANNEL}")


def has_worker(connection: Connection, node: str | None = None) -> bool:
    workers = _WORKERS if node is None else _WORKERS.where(_locks.c.objid == _key_of(node))
    return bool(connection.scalar(select(workers.exists())))


def claim_next(connection: Connection) -> Claim | None:
    hold(connection, Lock.API_JOBS)
    other = api_jobs.alias("other")

    def running(name: str) -> ColumnElement[int]:
        alike = other.c.state == State.RUNNING, other.c[name] == api_jobs.c[name]
        return select(func.count()).select_from(other).where(*alike).scalar_subquery()

    first = select(api_jobs.c.id).where(
        api_jobs.c.state == State.WAITING,
        running("token_id") < MOST_FOR_TOKEN,
        running("organisation") < MOST_FOR_ORGANISATION,
    )
    job = connection.scalar(_skipping_locked(first.order_by(api_jobs.c.turn, api_jobs.c.id).limit(1)))
    if job is None:
        return None
    taken = {"state": State.RUNNING, "claim": (key := uuid4()), "worker": func.pg_backend_pid()}
    connection.execute(
        update(api_jobs).where(api_jobs.c.id == job).values(attempts=api_jobs.c.attempts + 1, **taken)
    )
    return Claim(job, key)


def still_wanted(connection: Connection, claims: Collection[Claim]) -> set[Claim]:
    held = select(*api_jobs.c["id", "claim"]).where(api_jobs.c.claim.in_([each.key for each in claims]))
    return {Claim(*row) for row in connection.execute(held)}


def take_back_lost(connection: Connection, in_hand: Collection[Claim], most_attempts: int) -> None:
    """Those whose worker has died, and this worker's own that are no longer `in_hand`."""
    is_own = api_jobs.c.worker == func.pg_backend_pid()
    is_lost = api_jobs.c.worker.not_in(_WORKERS) | (
        is_own & api_jobs.c.claim.not_in([each.key for each in in_hand])
    )
    lost = select(api_jobs).where(api_jobs.c.state == State.RUNNING, is_lost)
    for row in connection.execute(_skipping_locked(lost)).all():
        claim = Claim(row.id, row.claim)
        if row.outcome is None and row.attempts < most_attempts:
            connection.execute(
                update(api_jobs).where(claim.holds).values(state=State.WAITING, claim=None, step=None)
            )
        else:
            fail(
                connection,
                claim,
                f"The worker stopped {row.attempts} times while it did this, perhaps for lack of memory.",
            )


def finish(connection: Connection, claim: Claim, state: State, answer: Mapping[str, Any]) -> bool:
    """False if the job is no longer this attempt's. One whose change is committed is done, come what may."""
    ending = update(api_jobs).where(claim.holds, api_jobs.c.state == State.RUNNING)
    ended = {"answer": json.dumps(answer, default=str), "kept_until": _LATER, "step": None}
    final = case((api_jobs.c.outcome.is_(None), literal(state.value)), else_=State.DONE.value)
    if not connection.execute(ending.values(state=final, **ended)).rowcount:
        return False
    connection.execute(
        delete(api_job_parts).where(api_job_parts.c.job_id == claim.job, api_job_parts.c.file == File.UPLOAD)
    )
    return True


def fail(connection: Connection, claim: Claim, reason: str) -> None:
    """Through no fault of its caller's."""
    finish(connection, claim, State.FAILED, {"error": None, "text": reason})


def has_only_dead_parts(connection: Connection) -> bool:
    size = func.pg_relation_size(api_job_parts.name)
    return bool(connection.scalar(select((size > 0) & ~exists().select_from(api_job_parts))))


def _wake_workers(connection: Connection) -> None:
    connection.execute(select(func.pg_notify(CHANNEL, "")))


def _key_of(node: str) -> int:
    return zlib.crc32(node.encode()) >> 1


def _skipping_locked(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return query.with_for_update(skip_locked=True, of=api_jobs)


def _unlocked(*which: ColumnElement[bool]) -> ColumnElement[bool]:
    """A job's row is locked while its change or its answer is being committed, which may take a while."""
    return api_jobs.c.id.in_(_skipping_locked(select(api_jobs.c.id).where(*which).correlate(None)))

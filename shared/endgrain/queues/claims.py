"""Taking waiting jobs from a lane, so that no two workers have the same one."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select, update

from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.locks import locked_photos, try_lock_photos
from endgrain.db.tables import jobs
from endgrain.queues.jobs import WORKER_DIED
from endgrain.queues.steps import Lane, Step, Urgency

RIGHT_OF_WAY = timedelta(seconds=10)

_other = jobs.alias("other")


def _is_fresh(steps: Collection[Step], urgent: ColumnElement[bool]) -> ColumnElement[bool]:
    """Only a fresh photo counts, so a stuck one stops no import. Naming the steps lets the index serve."""
    return exists().where(_other.c.step.in_(steps), urgent, _other.c.begun_at > func.now() - RIGHT_OF_WAY)


_OVERTAKEN = select(_is_fresh(list(Step), _other.c.urgency < bindparam("urgency")))
_MUST_GIVE_WAY = (jobs.c.urgency == Urgency.BULK) & _is_fresh(
    sorted(set(Step) - {Step.LEAF}), _other.c.urgency == Urgency.PERSON
)
"""A bulk job leaves the CPU to a person's photo."""
_WAITING = (
    select(*jobs.c["photo_id", "attempts", "error"])
    .where(jobs.c.step == bindparam("step"), jobs.c.urgency == bindparam("urgency"))
    .where(jobs.c.photo_id.not_in(locked_photos()))
    .order_by(*jobs.c["queued_at", "photo_id"])
    .limit(bindparam("most"))
)
_COUNT = select(func.count()).select_from(_WAITING.where(jobs.c.error.is_(None)).subquery())
_OLDEST = _WAITING.where(~_MUST_GIVE_WAY).with_for_update(skip_locked=True, of=jobs)
_THESE = update(jobs).where(among(jobs.c.photo_id, IDS))
_MARK = _THESE.values(attempts=jobs.c.attempts + bindparam("tries"), error=WORKER_DIED)
_RELEASE = _THESE.values(error=None)


def count_waiting(connection: Connection, lane: Lane, most: int) -> int:
    """Of those that no worker holds and that have met no trouble."""
    return connection.execute(_COUNT, lane._asdict() | {"most": most}).scalar_one()


def claim(connection: Connection, lane: Lane, most: int) -> Sequence[AnyRow]:
    """The oldest jobs, as they were. The connection holds their photos until `unlock_photos`.

    A job that has met trouble is taken alone, so that only a photo which is at fault can fail.
    """
    oldest = connection.execute(_OLDEST, lane._asdict() | {"most": most}).all()
    if not oldest:
        return ()
    chosen = oldest[:1] if oldest[0].error else [job for job in oldest if not job.error]
    locked = try_lock_photos(connection, [job.photo_id for job in chosen])
    return [job for job in chosen if job.photo_id in locked]


def mark(connection: Connection, photo_ids: Collection[int]) -> None:
    """Before the work, so that a worker's death leaves a trace. Only a try alone is counted."""
    connection.execute(_MARK, {"ids": list(photo_ids), "tries": int(len(photo_ids) == 1)})


def release(connection: Connection, photo_ids: Collection[int]) -> None:
    """For the jobs that a batch did not reach. They keep their places."""
    if photo_ids:
        connection.execute(_RELEASE, {"ids": list(photo_ids)})


def is_overtaken(connection: Connection, urgency: Urgency) -> bool:
    return urgency is not Urgency.PERSON and bool(connection.scalar(_OVERTAKEN, {"urgency": urgency}))

"""Taking waiting jobs from a lane, so that no two workers have the same one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, bindparam, exists, func, select, update

from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.locks import locked_photos, try_lock_photos
from endgrain.db.tables import jobs
from endgrain.queues.jobs import WORKER_DIED, in_lane
from endgrain.queues.steps import Lane, Step, Urgency

RIGHT_OF_WAY = timedelta(seconds=10)
"""Only a fresh photo cuts a batch short, so that a stuck one slows no import."""
OVERTAKERS = {Urgency.PERSON: [Urgency.CAMERA], Urgency.BULK: [Urgency.CAMERA, Urgency.PERSON]}

_OVERTAKEN = select(
    exists().where(
        jobs.c.step.in_(list(Step)),  # which lets the index serve
        jobs.c.urgency.in_(bindparam("urgencies", expanding=True)),
        jobs.c.begun_at > func.now() - RIGHT_OF_WAY,
    )
)
_WAITING = {
    lane: select(*jobs.c["photo_id", "attempts", "error", "organisation", "urgency"])
    .where(in_lane(lane), jobs.c.photo_id.not_in(locked_photos()))
    .limit(bindparam("most"))
    for lane in (Lane(step, is_line) for step in Step for is_line in (False, True))
}
_COUNT = {
    lane: select(func.count()).select_from(waiting.where(jobs.c.error.is_(None)).subquery())
    for lane, waiting in _WAITING.items()
}
_NEXT = {
    lane: waiting.where(jobs.c.organisation > bindparam("after"))
    .order_by(*jobs.c["organisation", "urgency", "queued_at", "photo_id"])
    .with_for_update(skip_locked=True, of=jobs)
    for lane, waiting in _WAITING.items()
}
_THESE = update(jobs).where(among(jobs.c.photo_id, IDS))
_MARK = _THESE.values(attempts=jobs.c.attempts + bindparam("tries"), error=WORKER_DIED)
_RELEASE = _THESE.values(error=None)


@dataclass
class Rota:
    """A process serves the organisations that wait in a lane by turns, in the order of their names."""

    last_served: str = ""


def count_waiting(connection: Connection, lane: Lane, most: int) -> int:
    """Of those that no worker holds and that have met no trouble."""
    return connection.execute(_COUNT[lane], {"most": most}).scalar_one()


def claim(connection: Connection, lane: Lane, most: int, rota: Rota) -> Sequence[AnyRow]:
    """The next organisation's oldest jobs, as they were: a person's, or else those in bulk.

    The connection holds their photos until `unlock_photos`. A job that has met trouble is taken alone, so
    that only a photo which is at fault can fail.
    """
    for after in dict.fromkeys((rota.last_served, "")):
        if waiting := connection.execute(_NEXT[lane], {"after": after, "most": most}).all():
            break
    else:
        return ()
    first = waiting[0]
    rota.last_served = first.organisation
    alike = [job for job in waiting if (job.organisation, job.urgency) == (first.organisation, first.urgency)]
    chosen = [first] if first.error else [job for job in alike if not job.error]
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
    return urgency in OVERTAKERS and bool(connection.scalar(_OVERTAKEN, {"urgencies": OVERTAKERS[urgency]}))

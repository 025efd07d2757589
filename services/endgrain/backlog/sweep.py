"""Waking workers for the jobs whose message is gone: Redis lost it, or its worker failed or died."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import func, select

from endgrain.db.locks import locked_photos
from endgrain.db.tables import jobs
from endgrain.queues.steps import Lane
from endgrain.servers.backend import Backend


def sweep(backend: Backend) -> int:
    """Tops each lane up to a message for every job that has waited a while. Returns how many it sent.

    A backlog is therefore never sent twice, however long it waits. A spare message finds nothing to do.
    """
    is_overdue = jobs.c.queued_at < func.now() - timedelta(seconds=backend.settings.sweep_seconds)
    counts = (
        select(*jobs.c["step", "urgency"], func.count().label("jobs"))
        .where(is_overdue, jobs.c.photo_id.not_in(locked_photos()))
        .group_by(*jobs.c["step", "urgency"])
    )
    waiting: Counter[Lane] = Counter()
    with backend.database.connect() as connection:
        for row in connection.execute(counts):
            waiting[Lane.of(row.step, row.urgency)] += row.jobs
    missing = {
        lane: max(0, count - backend.broker.queue_length(lane.queue)) for lane, count in waiting.items()
    }
    for lane, count in missing.items():
        backend.broker.send(lane, count)
    return sum(missing.values())

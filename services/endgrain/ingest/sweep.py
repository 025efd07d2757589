"""Sending again the jobs whose message is gone: Redis lost it, or its worker failed or died."""

from datetime import timedelta

from sqlalchemy import func, select, update

from endgrain.backend import Backend
from endgrain.db.locks import locked_photos
from endgrain.db.setup import current_setup
from endgrain.db.tables import jobs
from endgrain.queues.steps import Message, Step, Urgency


def sweep(backend: Backend) -> int:
    """Returns how many jobs were sent."""
    with backend.database.transaction() as connection:
        for_no_part = jobs.c.part > current_setup(connection).gallery_parts  # the gallery has fewer now
        connection.execute(update(jobs).where(for_no_part).values(part=1, round=None))
        lanes = connection.execute(select(jobs.c.step, jobs.c.urgency, jobs.c.part).distinct()).all()
    return sum(_sweep_lane(backend, Step(step), Urgency(urgency), part) for step, urgency, part in lanes)


def _sweep_lane(backend: Backend, step: Step, urgency: Urgency, part: int) -> int:
    """A lane is first in, first out. So when more jobs wait than it has messages, the oldest lack one.

    A backlog is therefore never sent twice, however long it waits. A wrong guess only makes a spare
    message, which a worker drops.
    """
    in_lane = (jobs.c.step == step) & (jobs.c.urgency == urgency) & (jobs.c.part == part)
    waiting = in_lane & jobs.c.photo_id.not_in(locked_photos())
    messages = backend.broker.queue_length(step, urgency, part)
    is_overdue = jobs.c.queued_at < func.now() - timedelta(seconds=backend.settings.sweep_seconds)
    oldest = select(jobs.c.photo_id).where(waiting).order_by(jobs.c.queued_at.desc()).offset(messages)
    with backend.database.transaction() as connection:
        photo_ids = connection.scalars(
            update(jobs)
            .where(jobs.c.photo_id.in_(oldest), is_overdue)
            .values(queued_at=func.now())
            .returning(jobs.c.photo_id)
        ).all()
    for photo_id in sorted(photo_ids):
        backend.broker.send(Message(step, photo_id, urgency, part))
    return len(photo_ids)

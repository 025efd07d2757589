"""A training that a person has asked of the leaf worker, and the lessons that it learns from."""

from datetime import timedelta

from sqlalchemy import Connection, func, select, update

from endgrain.db.tables import leaf_lessons, leaf_trainings, photos
from endgrain.queues.broker import Broker
from endgrain.queues.steps import Step

TASK = "teach"
SILENCE = timedelta(seconds=20)
"""After so long without a worker, a training's message is taken to be lost."""

_latest = (
    select(func.max(leaf_lessons.c.taught_at).label("taught_at"), photos.c.sha256)
    .join_from(leaf_lessons, photos)
    .group_by(photos.c.sha256)
    .subquery()
)
LESSONS = (
    select(leaf_lessons.c.photo_id, leaf_lessons.c.species, photos.c.name, photos.c.sha256)
    .join_from(leaf_lessons, photos)
    .join(_latest, (_latest.c.sha256 == photos.c.sha256) & (_latest.c.taught_at == leaf_lessons.c.taught_at))
    .where(leaf_lessons.c.species.is_not(None))
)
"""Those that count. Of several for one file the latest holds, and an erased photo has none."""
IS_OPEN = leaf_trainings.c.finished_at.is_(None)
UNCLAIMED = select(leaf_trainings).where(IS_OPEN).with_for_update(skip_locked=True)


def wake_teacher(broker: Broker) -> None:
    broker.wake(TASK, Step.LEAF, SILENCE.total_seconds())


def is_forgotten(connection: Connection) -> bool:
    """Whether a training waits for a worker that is not coming. It then starts to wait anew."""
    silent = UNCLAIMED.with_only_columns(leaf_trainings.c.id).where(
        leaf_trainings.c.woken_at < func.now() - SILENCE
    )
    waking = update(leaf_trainings).where(leaf_trainings.c.id.in_(silent)).values(woken_at=func.now())
    return bool(connection.execute(waking).rowcount)

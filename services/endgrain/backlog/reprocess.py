"""Sending finished photos through the steps again, after the models have changed."""

from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, exists, func, select

from endgrain.basics.domain import PhotoStatus
from endgrain.db import tables
from endgrain.db.shared_settings import template_version
from endgrain.db.tables import photos
from endgrain.queues import jobs
from endgrain.queues.steps import Step, Urgency
from endgrain.servers.backend import Backend

BATCH = 32
BEING_REPROCESSED = (photos.c.status == PhotoStatus.DONE) & ~tables.jobs.c.is_answered
"""Among the photos with a job. Their results stay readable meanwhile."""
_HAS_JOB = exists().where(tables.jobs.c.photo_id == photos.c.id)


def count_outdated(connection: Connection) -> int:
    """Photos whose templates today's matchers cannot compare with."""
    return connection.execute(select(func.count()).where(_is_outdated(connection))).scalar_one()


def queue_outdated(backend: Backend) -> Iterator[Sequence[int]]:
    """Queue a batch of photos each time one is asked for, so that new photos never wait behind them all."""
    last = 0
    while True:
        with backend.database.transaction() as connection:
            batch = connection.scalars(
                select(photos.c.id)
                .where(_is_outdated(connection), photos.c.id > last, ~_HAS_JOB)
                .order_by(photos.c.id)
                .limit(BATCH)
            ).all()
            messages = [jobs.begin(connection, photo_id, Step.SEGMENT, Urgency.BULK) for photo_id in batch]
        if not batch:
            return
        for message in messages:
            backend.broker.send(message)
        yield batch
        last = batch[-1]


def keep_reprocessing(backend: Backend) -> None:
    """Tops the bulk work up, so that a site moves to new models by itself."""
    with backend.database.snapshot() as connection:
        in_hand = jobs.count_unfinished(connection, BEING_REPROCESSED)
    if in_hand < BATCH:
        next(queue_outdated(backend), None)


def _is_outdated(connection: Connection) -> ColumnElement[bool]:
    """Two ranges around a known value use the index; `!=` would read every photo."""
    current = connection.execute(select(template_version())).scalar_one()
    is_other = (photos.c.version < current) | (photos.c.version > current)
    return (photos.c.status == PhotoStatus.DONE) & is_other

"""One try at one step of some photos. It may be asked for twice, and may be killed at any moment."""

from collections.abc import Sequence
from functools import partial

import structlog
from sqlalchemy import func, update

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.text import storable
from endgrain.db.database import among, is_outage
from endgrain.db.locks import unlock_photos
from endgrain.db.tables import jobs
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.queues.claims import Rota, claim, mark, release
from endgrain.queues.jobs import advance, finish
from endgrain.queues.steps import Lane, Urgency
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend
from endgrain.vision.gpu_faults import is_gpu_fault
from endgrain.workers.batch import Batch, NextSteps, Work

journal = structlog.get_logger(__name__)


def attempt(backend: Backend, lane: Lane, work: Work, most: int = 1, rota: Rota | None = None) -> NextSteps:
    """Works on a lane's next jobs. After an error a job stays, for the sweep to send again."""
    marked: list[int] = []
    try:
        with backend.database.connect() as connection:
            try:
                # Only a crash of Postgres could lose this transaction, and that is no fault of a photo.
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
                claimed = claim(connection, lane, most, rota or Rota())
                if not claimed:
                    return {}
                if (job := claimed[0]).attempts >= backend.settings.max_attempts:
                    connection.exec_driver_sql("SET LOCAL synchronous_commit = DEFAULT")
                    reason = f"{lane.step} failed {job.attempts} times: {job.error}"
                    finish(connection, [job.photo_id], PhotoStatus.FAILED, reason)
                    connection.commit()
                    return {job.photo_id: None}
                marked = sorted(job.photo_id for job in claimed)
                mark(connection, marked)
                connection.commit()
                return _run(lane, Batch(connection, Urgency(job.urgency), marked), work)
            finally:
                connection.rollback()
                unlock_photos(connection)
    except Exception as error:
        if marked and is_blameless(error):
            patiently(partial(_refund, backend, lane, marked, error), backend.settings.task_seconds)
        raise


def is_blameless(error: Exception) -> bool:
    """A server or the GPU has failed, and the work may well be sound."""
    return is_outage(error) or is_gpu_fault(error)


def _run(lane: Lane, batch: Batch, work: Work) -> NextSteps:
    """The step's results and the jobs' next states commit together."""
    connection, photo_ids = batch.connection, batch.photo_ids
    try:
        with connection.begin():
            following = work(connection, batch)
            for step in set(following.values()):
                these = [photo_id for photo_id, its in following.items() if its is step]
                if step is None:
                    finish(connection, these, PhotoStatus.DONE)
                else:
                    advance(connection, these, lane, step)
            release(connection, set(photo_ids) - following.keys())
            return following
    except Exception as error:
        if is_blameless(error):
            raise
        reason = storable(f"{type(error).__name__}: {error}")
        if len(photo_ids) > 1:  # their marks stay, so each is now taken alone
            journal.warning("batch split", step=lane.step, photos=photo_ids, error=reason)
            return dict.fromkeys(photo_ids, lane.step)
        if isinstance(error, UnreadablePhoto):
            with connection.begin():
                finish(connection, photo_ids, PhotoStatus.REJECTED, storable(str(error)))
            return dict.fromkeys(photo_ids)
        with connection.begin():
            to_the_back = update(jobs).where(among(jobs.c.photo_id, photo_ids)).values(queued_at=func.now())
            connection.execute(to_the_back.values(error=reason))
        raise


def _refund(backend: Backend, lane: Lane, photo_ids: Sequence[int], outage: Exception) -> None:
    """The try is not counted. The cause is noted, so that `doctor` can say what a photo waits for."""
    with backend.database.transaction() as connection:
        connection.execute(
            update(jobs)
            .where(among(jobs.c.photo_id, photo_ids), jobs.c.step == lane.step)
            .values(attempts=func.greatest(jobs.c.attempts - 1, 0), error=storable(str(outage)))
        )

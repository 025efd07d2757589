"""One try at one step of one photo. It may be asked for twice, and may be killed at any moment."""

import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection, bindparam, select, update

from endgrain.backend import Backend
from endgrain.db.database import is_outage
from endgrain.db.locks import try_lock_photo, unlock_photo
from endgrain.db.tables import jobs
from endgrain.domain import PhotoStatus
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.patience import patiently
from endgrain.queues.jobs import MUST_GIVE_WAY, WORKER_DIED, advance, finish, give_way
from endgrain.queues.steps import Message, Step
from endgrain.text import storable

Work = Callable[[Connection, int], Step | None]
"""Does a step for a photo's id inside the given transaction. Returns the next step, or None when done."""

GIVING_WAY_SECONDS = 0.05

_THIS_JOB = (jobs.c.photo_id == bindparam("photo")) & (jobs.c.step == bindparam("this_step"))
_COUNT_TRY = (
    update(jobs)
    .where(_THIS_JOB, jobs.c.attempts < bindparam("most"), ~MUST_GIVE_WAY)
    .values(attempts=jobs.c.attempts + 1, error=WORKER_DIED)
)


def attempt(backend: Backend, step: Step, photo_id: int, work: Work) -> Message | None:
    """Returns the message to send next. After an error the job stays, for the sweep to send again."""
    counted = False
    try:
        with backend.database.connect() as connection:
            if not try_lock_photo(connection, photo_id):
                return None
            try:
                counted = _claim(connection, step, photo_id, backend.settings.max_attempts)
                again = None if counted else give_way(connection, photo_id, step)
                connection.commit()
                time.sleep(GIVING_WAY_SECONDS if again else 0)
                return _run(connection, photo_id, work) if counted else again
            finally:
                connection.rollback()
                unlock_photo(connection, photo_id)
    except Exception as error:
        if counted and is_outage(error):
            patiently(partial(_refund, backend, step, photo_id, error), backend.settings.task_seconds)
        raise


def _claim(connection: Connection, step: Step, photo_id: int, max_attempts: int) -> bool:
    """Count the try before it starts, so that a photo which kills its worker is counted too."""
    # Only a crash of Postgres could lose this count, and that is no fault of the photo.
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    this_job = {"photo": photo_id, "this_step": step}
    if connection.execute(_COUNT_TRY, this_job | {"most": max_attempts}).rowcount:
        return True
    job = connection.execute(select(jobs).where(_THIS_JOB), this_job).one_or_none()
    if job is not None and job.attempts >= max_attempts:
        connection.exec_driver_sql("SET LOCAL synchronous_commit = DEFAULT")
        finish(connection, photo_id, PhotoStatus.FAILED, f"{step} failed {job.attempts} times: {job.error}")
    return False


def _run(connection: Connection, photo_id: int, work: Work) -> Message | None:
    """The step's results and the job's next state commit together."""
    try:
        with connection.begin():
            following = work(connection, photo_id)
            if following is not None:
                return advance(connection, photo_id, following)
            finish(connection, photo_id, PhotoStatus.DONE)
            return None
    except UnreadablePhoto as error:
        with connection.begin():
            finish(connection, photo_id, PhotoStatus.REJECTED, storable(str(error)))
        return None
    except Exception as error:
        if not is_outage(error):
            with connection.begin():
                reason = storable(f"{type(error).__name__}: {error}")
                connection.execute(update(jobs).where(jobs.c.photo_id == photo_id).values(error=reason))
        raise


def _refund(backend: Backend, step: Step, photo_id: int, outage: Exception) -> None:
    """An outage is not the photo's fault. It is noted, so that `doctor` can say what a photo waits for."""
    with backend.database.transaction() as connection:
        connection.execute(
            update(jobs)
            .where(jobs.c.photo_id == photo_id, jobs.c.step == step, jobs.c.attempts > 0)
            .values(attempts=jobs.c.attempts - 1, error=storable(str(outage)))
        )

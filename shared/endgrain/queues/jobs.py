"""Each unfinished photo's row in `jobs`, and the status that goes with it."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.database import among
from endgrain.db.locks import locked_photos
from endgrain.db.tables import jobs, photos
from endgrain.domain import PhotoStatus
from endgrain.queues.steps import Step


def begin(connection: Connection, photo_id: int) -> None:
    """Start a photo from its first step, unless it is already on its way."""
    connection.execute(insert(jobs).values(photo_id=photo_id, step=Step.SEGMENT).on_conflict_do_nothing())


def advance(connection: Connection, photo_id: int, step: Step) -> None:
    fresh = {"step": step, "attempts": 0, "error": None, "queued_at": func.clock_timestamp()}
    connection.execute(update(jobs).where(jobs.c.photo_id == photo_id).values(fresh))


def finish(connection: Connection, photo_id: int, status: PhotoStatus, reason: str | None = None) -> None:
    _set_status(connection, photo_id, status, reason)
    connection.execute(delete(jobs).where(jobs.c.photo_id == photo_id))


def retry(connection: Connection, photo_id: int) -> None:
    _set_status(connection, photo_id, PhotoStatus.PENDING, None)
    begin(connection, photo_id)


def _set_status(connection: Connection, photo_id: int, status: PhotoStatus, reason: str | None) -> None:
    """A copy of a failed or rejected photo shares its fate: `duplicate` would read as success."""
    of_copies = status if status in (PhotoStatus.FAILED, PhotoStatus.REJECTED) else PhotoStatus.DUPLICATE
    connection.execute(update(photos).where(photos.c.id == photo_id).values(status=status, reason=reason))
    connection.execute(
        update(photos).where(photos.c.duplicate_of == photo_id).values(status=of_copies, reason=reason)
    )


def count_unfinished(connection: Connection, photo_ids: Collection[int]) -> int:
    """A duplicate is unfinished for as long as the photo that it repeats."""
    joined = photos.join(jobs, jobs.c.photo_id == func.coalesce(photos.c.duplicate_of, photos.c.id))
    query = select(func.count()).select_from(joined).where(among(photos.c.id, photo_ids))
    return connection.execute(query).scalar_one()


def backlog(connection: Connection) -> dict[Step, int]:
    counts = dict(connection.execute(select(jobs.c.step, func.count()).group_by(jobs.c.step)).all())
    return {step: counts.get(step, 0) for step in Step}


def any_in_hand(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(jobs.c.photo_id.in_(locked_photos())))))

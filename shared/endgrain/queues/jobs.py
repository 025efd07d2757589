"""Each unfinished photo's row in `jobs`, and the status that goes with it."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.locks import locked_photos
from endgrain.db.tables import ORIGINAL_ID, jobs, photos
from endgrain.queues.steps import Lane, Step, Urgency, first_step

WORKER_DIED = "the worker died or ran out of time"
"""A job's error from the start of each try, until something better is known."""

_THESE = among(jobs.c.photo_id, IDS)
_IS_LINE = jobs.c.urgency == Urgency.CAMERA
_OWNER = select(photos.c.organisation).where(photos.c.id == bindparam("photo")).scalar_subquery()
_NEW = insert(jobs).values(photo_id=bindparam("photo"), organisation=_OWNER)
_HIGHER = case(
    (_IS_LINE | (_NEW.excluded.urgency == Urgency.CAMERA), Urgency.CAMERA),
    else_=func.least(jobs.c.urgency, _NEW.excluded.urgency),
)
_BEGIN = _NEW.on_conflict_do_update(
    index_elements=["photo_id"], set_={"urgency": _HIGHER, "is_answered": False}
).returning(jobs)
_ADVANCE = update(jobs).where(_THESE).values(attempts=0, error=None, queued_at=func.statement_timestamp())
_LEAVE_LINE = update(jobs).where(_THESE, _IS_LINE).values(urgency=Urgency.PERSON)
_GO_ON_IN_BULK = update(jobs).where(_THESE).values(urgency=Urgency.BULK, is_answered=True)
_END = delete(jobs).where(_THESE)
_FINISHED_AT = case((bindparam("is_final"), func.clock_timestamp()))
_SET_STATUS = (
    update(photos)
    .where(among(photos.c.id, IDS))
    .values(finished_at=_FINISHED_AT)
    .values(first_finished_at=func.coalesce(photos.c.first_finished_at, photos.c.finished_at, _FINISHED_AT))
)
_SET_COPIES = update(photos).where(among(photos.c.duplicate_of, IDS))


def in_lane(lane: Lane) -> ColumnElement[bool]:
    return (jobs.c.step == lane.step) & (_IS_LINE if lane.is_line else ~_IS_LINE)


def begin(connection: Connection, photo_id: int, step: Step, urgency: Urgency) -> Lane:
    """Start a photo at this step. One that is already on its way goes on, with the higher urgency."""
    job = connection.execute(_BEGIN, {"photo": photo_id, "step": step, "urgency": urgency}).one()
    return Lane.of(job.step, job.urgency)


def advance(connection: Connection, photo_ids: Collection[int], lane: Lane, step: Step) -> None:
    """From this lane to that step, which begins with no tries used."""
    connection.execute(_ADVANCE, {"ids": list(photo_ids), "step": step})
    if lane.is_line and not lane.then(step).is_line:
        connection.execute(_LEAVE_LINE, {"ids": list(photo_ids)})


def finish(
    connection: Connection, photo_ids: Collection[int], status: PhotoStatus, reason: str | None = None
) -> None:
    _set_status(connection, photo_ids, status, reason)
    connection.execute(_END, {"ids": list(photo_ids)})


def finish_for_the_line(connection: Connection, photo_ids: Collection[int]) -> None:
    """The photos have their results. What is left of their jobs is done as bulk work."""
    _set_status(connection, photo_ids, PhotoStatus.DONE, None)
    connection.execute(_GO_ON_IN_BULK, {"ids": list(photo_ids)})


def retry(connection: Connection, photo_id: int, urgency: Urgency = Urgency.PERSON) -> Lane:
    """Run a stored photo again, or the one that it repeats. The sweep sends it if the caller does not."""
    photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
    if photo.sha256 is None:
        raise EndgrainError(f"{photo.name} was refused and is not stored: {photo.reason}.")
    _set_status(connection, [photo.duplicate_of or photo.id], PhotoStatus.PENDING, None)
    return begin(connection, photo.duplicate_of or photo.id, first_step(photo.stage), urgency)


def _set_status(
    connection: Connection, photo_ids: Collection[int], status: PhotoStatus, reason: str | None
) -> None:
    """A copy of a failed or rejected photo shares its fate: `duplicate` would read as success."""
    of_copies = status if status in (PhotoStatus.FAILED, PhotoStatus.REJECTED) else PhotoStatus.DUPLICATE
    given = {"ids": list(photo_ids), "reason": reason}
    connection.execute(_SET_STATUS, given | {"status": status, "is_final": status is not PhotoStatus.PENDING})
    connection.execute(_SET_COPIES, given | {"status": of_copies})


def count_unfinished(connection: Connection, which: ColumnElement[bool]) -> int:
    """A duplicate is unfinished for as long as the photo that it repeats."""
    joined = photos.join(jobs, jobs.c.photo_id == ORIGINAL_ID)
    query = select(func.count()).select_from(joined).where(which)
    return connection.execute(query).scalar_one()


def backlog(connection: Connection) -> dict[Step, int]:
    counts = dict(connection.execute(select(jobs.c.step, func.count()).group_by(jobs.c.step)).all())
    return {step: counts.get(step, 0) for step in Step}


def stuck_photos(connection: Connection, longer_than: timedelta) -> AnyRow | None:
    """How many `photos` have waited so long and last met an error, with the oldest's `name` and `error`."""
    return connection.execute(
        select(func.count().over().label("photos"), photos.c.name, jobs.c.error)
        .join_from(jobs, photos)
        .where(jobs.c.error != WORKER_DIED, jobs.c.begun_at < func.now() - longer_than)
        .order_by(jobs.c.begun_at)
        .limit(1)
    ).first()


def any_in_hand(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(jobs.c.photo_id.in_(locked_photos())))))

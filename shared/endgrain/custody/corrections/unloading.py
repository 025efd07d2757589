"""Which delivery a line camera's frames belong to."""

from datetime import UTC, datetime, timedelta
from typing import Any, Self

from pydantic import AwareDatetime, BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, Connection, delete, func, or_, select, true, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import AFTER_FOREST, HOST, Stage
from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.answers.reconcile import reconcile
from endgrain.custody.common.naming import Names
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Name, NameKind, Right
from endgrain.custody.corrections.amending import Amendment, amend
from endgrain.custody.corrections.claims import move_to_delivery
from endgrain.custody.corrections.reliance import on_photo
from endgrain.custody.corrections.unused import forget_unused
from endgrain.custody.linking.settling import reading
from endgrain.custody.linking.sightings import sightings_by_log
from endgrain.db.access_tables import tokens
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, unloadings
from endgrain.db.tables import cameras, photos
from endgrain.servers.backend import Backend

LONGEST_OPEN = timedelta(hours=2)
"""An unloading that nobody stops ends by itself, before it takes in a whole shift's logs."""
LONGEST = timedelta(days=31)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


class Window(Record):
    delivery: Name
    camera: Name | None = Field(None, description="Left out, it is for all of the organisation's cameras")
    since: AwareDatetime | None = Field(None, description="Left out, it is now")
    until: AwareDatetime | None = Field(None, description="Left out, it lasts until the next one or a stop")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.since and not EARLIEST < self.since < datetime.now(UTC) + LONGEST:
            raise ValueError(f"it must begin after {EARLIEST.year}, and within {LONGEST.days} days from now")
        if self.until and not timedelta() < self.until - (self.since or datetime.now(UTC)) <= LONGEST:
            raise ValueError(f"it must end after it begins, and within {LONGEST.days} days")
        if self.since and datetime.now(UTC) - self.since > LONGEST and not self.until:
            raise ValueError("one that began so long ago needs an end")
        return self


class Unloading(BaseModel):
    id: int
    delivery: str
    camera: str | None
    since: datetime
    until: datetime

    @property
    def is_open(self) -> bool:
        return self.since <= datetime.now(UTC) < self.until


def covering(organisation: Any, camera: Any, time: Any) -> ColumnElement[str]:
    """The delivery of a frame, for values or for columns."""
    return (
        select(unloadings.c.delivery)
        .where(
            unloadings.c.organisation == organisation, func.coalesce(unloadings.c.camera, camera) == camera
        )
        .where(unloadings.c.since <= time, unloadings.c.until > time)
        .order_by(unloadings.c.id.desc())
        .limit(1)
        .scalar_subquery()
    )


def unload(connection: Connection, window: Window) -> Unloading:
    """Frames that were sent with a delivery keep it. Call it inside `writing`."""
    names, now = Names(connection), _asked_at(connection)
    require(connection, Right.RECEIVE)
    if window.camera and window.camera not in _cameras(connection, names.me):
        raise NotFound(f"No camera or camera's token is named {window.camera}.")
    delivery = names.received(window.delivery, may_ask=True)
    connection.execute(insert(deliveries).values(name=delivery).on_conflict_do_nothing())
    begins = max(now, window.since or now)
    if window.until is None:
        stop_unloading(connection, window.camera, begins)
    span = {"since": window.since or now, "until": window.until or begins + LONGEST_OPEN}
    row = {"organisation": names.me, "delivery": delivery, "camera": window.camera, **span}
    number = connection.execute(insert(unloadings).values(row).returning(unloadings.c.id)).scalar_one()
    _share_out(connection, names.me, **span)
    return Unloading(id=number, delivery=names.shown(delivery), camera=window.camera, **span)


def stop_unloading(connection: Connection, camera: str | None = None, at: datetime | None = None) -> int:
    """Returns how many it stopped."""
    require(connection, Right.RECEIVE)
    now = at or _asked_at(connection)
    which = true() if camera is None else unloadings.c.camera == camera
    is_open = _is_own(connection) & which & (unloadings.c.since <= now) & (unloadings.c.until > now)
    stopped = connection.execute(update(unloadings).where(is_open).values(until=now)).rowcount
    if stopped and at is None:
        _share_out(connection, actor_of(connection).organisation, now, datetime.now(UTC))
    return stopped


def cancel_unloading(connection: Connection, number: int) -> None:
    """Its frames are as if it had never been."""
    require(connection, Right.RECEIVE)
    removed = delete(unloadings).where(_is_own(connection), unloadings.c.id == number).returning(unloadings)
    if (row := connection.execute(removed).one_or_none()) is None:
        raise NotFound(f"There is no unloading {number}.")
    _share_out(connection, row.organisation, row.since, row.until)
    forget_unused(connection, NameKind.DELIVERY, [row.delivery])


def list_unloadings(connection: Connection, delivery: str | None = None, most: int = 50) -> list[Unloading]:
    """The latest first."""
    which = true() if delivery is None else unloadings.c.delivery == delivery
    rows = connection.execute(select(unloadings).where(which).order_by(unloadings.c.id.desc()).limit(most))
    return [Unloading(**row._mapping) for row in rows]


def accept_proposed(backend: Backend, delivery: str, who: str, why: str) -> list[int]:
    """For one's own photos that have no delivery, and show logs which this one declares."""
    with reading(backend.database) as connection:
        [result] = reconcile(connection, [delivery_named(connection, delivery)])
        by_log = sightings_by_log(
            connection, [line.log.log for line in result.lines if line.log and line.proposed]
        )
    found = {
        seen.row.photo_id
        for sightings in by_log.values()
        for seen in sightings
        if seen.stage in (Stage.YARD, Stage.SAWMILL)
        and seen.row.organisation == backend.database.actor.organisation
    }
    if not found:
        raise Conflict(f"No log that {result.delivery.name} declares was received without a delivery.")
    return amend(backend, found, Amendment.model_construct(delivery=result.delivery.name), who, why).photos


def _asked_at(connection: Connection) -> datetime:
    """A change may have waited minutes for an import, while the next load's logs passed the camera."""
    waited: timedelta = connection.execute(select(func.clock_timestamp() - func.now())).scalar_one()
    return datetime.now(UTC) - waited


def _share_out(connection: Connection, organisation: str, since: datetime, until: datetime) -> None:
    frames = select(
        photos, covering(organisation, photos.c.camera, photos.c.passed_at).label("unloaded")
    ).where(
        photos.c.organisation == organisation,
        photos.c.passed_at.between(since, until),
        photos.c.stage.in_(AFTER_FOREST),
        or_(photos.c.delivery.is_(None), photos.c.by_unloading),
    )
    rows = [row for row in connection.execute(frames.order_by(photos.c.id)) if row.unloaded != row.delivery]
    if organisation != HOST and any(on_photo(connection, row) - {organisation} for row in rows):
        raise Forbidden(
            "Some of those frames show logs that have been sold on. Propose an amendment of each."
        )
    move_to_delivery(connection, [(row, row.unloaded) for row in rows], by_unloading=True)


def _is_own(connection: Connection) -> ColumnElement[bool]:
    return unloadings.c.organisation == actor_of(connection).organisation


def _cameras(connection: Connection, organisation: str) -> set[str]:
    owner = func.coalesce(cameras.c.profile["organisation"].astext, HOST)
    sending = select(tokens.c.name).where(tokens.c.organisation == organisation, tokens.c.role == "camera")
    return set(connection.scalars(select(cameras.c.name).where(owner == organisation).union(sending)))

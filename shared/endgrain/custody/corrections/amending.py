"""Amending a photo's claims, withdrawing it, and bringing it back."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Connection, select

from endgrain.basics.clocks import time_columns
from endgrain.basics.domain import HOST, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.custody.answers.proposals import Proposed
from endgrain.custody.common.log_numbers import refuse_third_end, stored_number
from endgrain.custody.common.naming import Names
from endgrain.custody.common.permissions import require_stage
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound, Outdated
from endgrain.custody.common.records import Record
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.words import Name, NameKind, Subject
from endgrain.custody.corrections.adopting import adopt_for_new, adopt_freed
from endgrain.custody.corrections.claims import (
    Values,
    change_photos,
    names_as_typed,
    stored_names,
    would_change,
)
from endgrain.custody.corrections.proposing import propose
from endgrain.custody.corrections.reliance import decider, on_photo
from endgrain.custody.corrections.unused import forget_unused
from endgrain.custody.history.entries import refuse_outdated
from endgrain.custody.linking.settling import writing
from endgrain.custody.linking.sightings import stated_time
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import announcements
from endgrain.db.database import AnyRow, among
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import photos
from endgrain.db.visibility import own_photos
from endgrain.imaging.metadata import Capture, read_capture
from endgrain.queues.steps import LEAF_STAGE, Lane
from endgrain.servers.backend import Backend
from endgrain.servers.storage import ObjectStore, Shelf

POSITION = ("latitude", "longitude")
CLAIM_COLUMNS = (
    "stage",
    *NameKind,
    "log_number",
    *POSITION,
    "captured_at",
    "utc_offset_seconds",
    "is_withdrawn",
)


class Amendment(Record):
    """A claim that is left out stays. Null clears a name, and gives back the file's own time or position."""

    stage: Stage | None = None
    site: Name | None = None
    delivery: Name | None = None
    tag: Name | None = None
    number: Name | None = Field(None, description="The receiver's own for the log, which ties its two ends")
    taken_at: datetime | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("a position needs both a latitude and a longitude")
        return self


class Corrected(BaseModel):
    photos: list[int]
    proposed: list[int] = Field([], description="The proposals for the photos that a receiver has relied on")


def amend(
    backend: Backend,
    photo_ids: Collection[int],
    amendment: Amendment,
    who: str,
    why: str,
    whole_upload: bool = False,
) -> Corrected:
    if not amendment.model_fields_set & Amendment.model_fields.keys():
        raise EndgrainError("Say what to amend: the stage, site, delivery, tag, number, time or position.")
    return _correct(backend, photo_ids, whole_upload, who, why, Proposed.CHANGE, amendment)


def withdraw(
    backend: Backend,
    photo_ids: Collection[int],
    who: str,
    why: str,
    whole_upload: bool = False,
    undo: bool = False,
) -> Corrected:
    return _correct(
        backend, photo_ids, whole_upload, who, why, Proposed.RESTORE if undo else Proposed.WITHDRAW
    )


def carry_out(connection: Connection, store: ObjectStore, proposal: AnyRow) -> None:
    """For a photo's proposal that is accepted. The sweep sends the jobs that follow from it."""
    photo = connection.execute(select(photos).where(photos.c.id == int(proposal.key))).one()
    names, action = Names(connection, photo.organisation), Proposed(proposal.action)
    renames = Renames(connection, proposal.made_at)
    before, after = (
        {
            name: value and renames.today(NameKind(name), value) if name in tuple(NameKind) else value
            for name, value in each.items()
        }
        for each in (proposal.before, proposal.after)
    )
    if any(_claims(photo)[name] != value for name, value in before.items()):
        raise Outdated(f"{photo.name} has been corrected since proposal {proposal.id} was made. Refuse it.")
    amendment = Amendment(**after) if action is Proposed.CHANGE else None
    values = _values(connection, store, names, photo, action, amendment)
    values["correction"] = proposal.why
    if action is Proposed.WITHDRAW:
        values["withdrawn_by"] = proposal.organisation
    _change(connection, [(photo, values)], [names])


def chosen_photos(
    connection: Connection, photo_ids: Collection[int], whole_upload: bool
) -> Sequence[PhotoRow]:
    """Of the actor's organisation. With each come its duplicates, or else all that were sent with it."""
    own = select(photos).where(own_photos(connection)).order_by(photos.c.id)
    named = connection.execute(own.where(among(photos.c.id, photo_ids))).all()
    if unknown := set(photo_ids) - {photo.id for photo in named}:
        raise NotFound(f"There is no photo {min(unknown)}.")
    if whole_upload:
        more = among(photos.c.batch_id, {photo.batch_id for photo in named if photo.batch_id})
    else:
        more = among(photos.c.duplicate_of, photo_ids)
    chosen = connection.execute(own.where(among(photos.c.id, photo_ids) | more)).all()
    refuse_outdated(connection, "photos", (photo.id for photo in named), "photo")
    return chosen


def number_of(connection: Connection, photo_id: int) -> str | None:
    number: str | None = connection.scalar(select(photos.c.log_number).where(photos.c.id == photo_id))
    return number


def _of_logs(chosen: Sequence[PhotoRow]) -> Sequence[PhotoRow]:
    if leaf := next((photo for photo in chosen if photo.stage == LEAF_STAGE), None):
        raise Conflict(f"{leaf.name} is a leaf, which has no claims to correct. It can be erased.")
    return chosen


def _correct(
    backend: Backend,
    photo_ids: Collection[int],
    whole_upload: bool,
    who: str,
    why: str,
    action: Proposed,
    amendment: Amendment | None = None,
) -> Corrected:
    changes, proposed = [], []
    with writing(backend.database, who, why) as connection:
        chosen = _of_logs(chosen_photos(connection, photo_ids, whole_upload))
        refuse_third_end(
            amendment.number if amendment else None, len({each.duplicate_of or each.id for each in chosen})
        )
        names = {each: Names(connection, each) for each in {photo.organisation for photo in chosen}}
        for stage in {photo.stage for photo in chosen}:
            require_stage(connection, Stage(stage))
        for photo in chosen:
            values = _values(connection, backend.store, names[photo.organisation], photo, action, amendment)
            if number := _proposed(connection, photo, values, action, amendment):
                proposed.append(number)
            else:
                changes.append((photo, values))
        messages = _change(connection, changes, names.values())
    for message in messages:
        backend.broker.send(message)
    return Corrected(photos=[photo.id for photo, _ in changes], proposed=proposed)


def _proposed(
    connection: Connection, photo: PhotoRow, values: Values, action: Proposed, amendment: Amendment | None
) -> int | None:
    """The proposal that it becomes, if a receiver has relied on the photo."""
    if actor_of(connection).speaks_for_host or not would_change(photo, values):
        return None
    if (
        receiver := decider(connection, on_photo(connection, photo, values.get("stage")), photo.organisation)
    ) is None:
        return None
    before = _claims(photo)
    after = _claims(SimpleNamespace(**{name: getattr(photo, name) for name in CLAIM_COLUMNS} | values))
    changed = {name for name in before if before[name] != after[name]}
    if amendment:  # null asks for the file's own time or position, which must not come back as typed
        given = amendment.model_dump(mode="json", include={"taken_at", *POSITION})
        changed |= set(POSITION) if changed.intersection(POSITION) else set()
        after |= {name: value for name, value in given.items() if name in changed}
    before, after = ({name: each[name] for name in sorted(changed)} for each in (before, after))
    return propose(connection, Subject.PHOTO, photo.id, receiver, before, after, action) if changed else None


def _claims(photo: Any) -> dict[str, Any]:
    """As an amendment names them."""
    time = stated_time(photo)
    plain = {name: getattr(photo, name) for name in ("stage", *NameKind, *POSITION)}
    return {
        **plain,
        "number": photo.log_number,
        "taken_at": time and time.isoformat(),
        "withdrawn": photo.is_withdrawn,
    }


def _values(
    connection: Connection,
    store: ObjectStore,
    names: Names,
    photo: PhotoRow,
    action: Proposed,
    amendment: Amendment | None,
) -> Values:
    if actor_of(connection).organisation != HOST == photo.withdrawn_by:
        raise Forbidden(f"The host has withdrawn {photo.name}, and only it can correct or restore it.")
    if amendment:
        return _amended(store, amendment, connection, names, photo)
    return _withdrawn(action is Proposed.WITHDRAW, connection, names, photo)


def _change(
    connection: Connection, changes: Sequence[tuple[PhotoRow, Values]], used: Iterable[Names]
) -> list[Lane]:
    messages = change_photos(connection, changes, by=actor_of(connection).organisation)
    for names in used:
        if changes:
            adopt_for_new(connection, names)
        for kind in NameKind:  # neither a withdrawn photo nor a proposal keeps a name in use
            forget_unused(connection, kind, [key for of, key in names.added if of is kind])
    adopt_freed(
        connection, {each.delivery for each, _ in changes if each.delivery and each.stage == Stage.FOREST}
    )
    return messages


def _withdrawn(is_withdrawn: bool, connection: Connection, names: Names, photo: PhotoRow) -> Values:
    """The names of one that comes back mean what they would if it were sent now."""
    me = actor_of(connection).organisation
    values: Values = {"is_withdrawn": is_withdrawn, "withdrawn_by": me if is_withdrawn else None}
    if is_withdrawn or not photo.is_withdrawn:
        return values
    typed = names_as_typed(names, photo)
    return values | stored_names(names, Stage(photo.stage), typed, may_ask=False)


def _amended(
    store: ObjectStore, amendment: Amendment, connection: Connection, names: Names, photo: PhotoRow
) -> Values:
    given, stage = amendment.model_fields_set, amendment.stage or Stage(photo.stage)
    require_stage(connection, stage, photo.organisation)
    typed = names_as_typed(names, photo) | amendment.model_dump(include=given & set(NameKind))
    values = {"stage": stage, **stored_names(names, stage, typed)}
    values["log_number"] = stored_number(amendment.number if "number" in given else photo.log_number, stage)
    if values["delivery"] != photo.delivery:
        values["by_unloading"] = False
    if stage is Stage.FOREST and photo.stage != stage:
        values["announced_at"] = _announced(connection, photo)
    if "taken_at" in given:
        time = datetime.fromisoformat(photo.own_time) if photo.own_time else None
        if time is None and (time := _unread_file(store, photo).time):
            values["own_time"] = time.isoformat()
        values |= time_columns(amendment.taken_at or time)
    if given & {"latitude", "longitude"}:
        own = Capture(None, photo.own_latitude, photo.own_longitude)
        if photo.is_unread and (own := _unread_file(store, photo)).latitude is not None:
            values |= {"is_unread": False, "own_latitude": own.latitude, "own_longitude": own.longitude}
        place = own if amendment.latitude is None else amendment
        values |= {"latitude": place.latitude, "longitude": place.longitude}
    return values


def _announced(connection: Connection, photo: PhotoRow) -> datetime | None:
    announced: datetime | None = connection.scalar(
        select(announcements.c.announced_at).where(
            announcements.c.organisation == photo.organisation,
            announcements.c.sha256 == (photo.erased_sha256 or photo.sha256),
            announcements.c.announced_at < photo.received_at,
        )
    )
    return announced


def _unread_file(store: ObjectStore, photo: PhotoRow) -> Capture:
    """Release 0.1.0 recorded no channel, and did not keep what a file says apart from what was typed."""
    if photo.channel is None and photo.sha256:
        return read_capture(store.get(Shelf.ORIGINALS, photo.sha256))
    return Capture()

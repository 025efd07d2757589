"""Receiving one photo. Once its id is returned, it is safely stored, or its refusal is on record."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from uuid import UUID, uuid4

from sqlalchemy import Connection, bindparam, insert, select

from endgrain.basics.domain import Channel, PhotoStatus, Stage
from endgrain.basics.text import storable
from endgrain.custody.common.erased import is_erased, list_for_removal
from endgrain.custody.common.naming import Names
from endgrain.custody.common.permissions import require_stage
from endgrain.custody.corrections.adopting import adopt_for_new
from endgrain.custody.corrections.claims import stored_names
from endgrain.custody.corrections.resending import as_repeat, was_withdrawn_by_host
from endgrain.custody.corrections.same_bytes import hold_bytes, locked_with_bytes, restand, standings
from endgrain.custody.corrections.unloading import covering
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.db.actors import login_name
from endgrain.db.custody_tables import announcements
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import photos
from endgrain.imaging.cost import check
from endgrain.imaging.decode import UnreadablePhoto, later_pages, open_main_image, upright_size
from endgrain.imaging.metadata import read_capture
from endgrain.ingest.later_pages import record_unread
from endgrain.ingest.origin import Origin
from endgrain.ingest.receipts import stored_receipt
from endgrain.queues import jobs
from endgrain.queues.steps import Lane, Step
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, key_of, sha256_of

_WITH_RECEIPT = select(photos.c.id).where(photos.c.receipt == bindparam("receipt"))
_INSERT = insert(photos).returning(photos.c.id)
_ANNOUNCED = select(announcements.c.announced_at).where(
    announcements.c.organisation == bindparam("organisation"), announcements.c.sha256 == bindparam("sha256")
)
ERASED = "this file has been erased"
NEW = 0
"""Stands for the id of the photo that is being admitted."""

Values = dict[str, object]
Recorded = tuple[int, Lane | None]
"""The new photo's id, and the job to send."""


def receive(backend: Backend, data: bytes, name: str, origin: Origin, receipt: UUID | None = None) -> int:
    """A `receipt` that is already on record gives that photo's id, so a sender may safely try again."""
    return receive_from(backend, lambda: data, name, origin, receipt)


def received_as(backend: Backend, receipt: UUID) -> int | None:
    """The photo that is on record with it. Asking first spares a repeat its decoding and storing."""
    key = stored_receipt(backend.database.actor.organisation, receipt)
    with backend.database.connect() as connection:
        known: int | None = connection.scalar(_WITH_RECEIPT, {"receipt": key})
    return known


def refuse(backend: Backend, reason: str, name: str, origin: Origin, receipt: UUID) -> int:
    return record(backend, name, origin.columns() | _refusal(reason), partial(_admit, origin=origin), receipt)


def receive_from(
    backend: Backend, read: Callable[[], bytes], name: str, origin: Origin, receipt: UUID | None = None
) -> int:
    """`read` may raise `UnreadablePhoto`, which is recorded as a refusal."""
    read = cache(read)
    values = origin.columns() | store_original(backend, read, origin)
    unread = later_pages(read()) if "sha256" in values else 0

    def admit(connection: Connection, values: Values) -> Recorded:
        recorded = _admit(connection, values, origin)
        if unread:
            record_unread(connection, recorded[0], unread)
        return recorded

    return record(backend, name, values, admit, receipt)


def store_original(backend: Backend, read: Callable[[], bytes], origin: Origin | None = None) -> Values:
    """The photo's columns: with a `sha256` if it is now stored, or else with the reason to refuse it."""
    try:
        data = read()
        check(data)
        size = list(upright_size(open_main_image(data)))
    except UnreadablePhoto as error:
        return _refusal(str(error))

    def store() -> bool:
        backend.require_room(len(data))
        with backend.database.connect() as connection:
            if is_erased(connection, sha256):
                return False
        backend.store.write(key_of(Shelf.ORIGINALS, sha256), data)
        return True

    sha256 = sha256_of(data)
    if not patiently(store, backend.settings.patience_seconds):
        return _refusal(ERASED)
    said = (origin or Origin(Stage.FOREST)).time_and_place(read_capture(data))
    return {"status": PhotoStatus.PENDING, "sha256": sha256, "size": size, **said}


def record(
    backend: Backend,
    name: str,
    values: Values,
    write: Callable[[Connection, Values], Recorded],
    receipt: UUID | None = None,
) -> int:
    actor = backend.database.actor
    sent = {"organisation": actor.organisation, "sender": actor.who or login_name(), "channel": actor.channel}
    key = uuid4() if receipt is None else stored_receipt(actor.organisation, receipt)

    def commit() -> Recorded:
        with backend.database.transaction() as connection:
            # An outage may have swallowed the answer to a commit that succeeded, or soon will.
            hold(connection, Lock.RECEIPT, key.time_low >> 1)
            if known := connection.scalar(_WITH_RECEIPT, {"receipt": key}):
                return known, None
            return write(connection, sent | values | {"receipt": key, "name": storable(name)})

    photo_id, message = patiently(commit, backend.settings.patience_seconds)
    if message is not None:
        backend.broker.send(message)
    return photo_id


def insert_photo(connection: Connection, values: Values) -> int:
    return int(connection.execute(_INSERT, values).scalar_one())


def refuse_erased(connection: Connection, sha256: str) -> Values:
    """The columns that refuse bytes which were erased while they were being stored. They leave again."""
    hold_bytes(connection, sha256)
    if not is_erased(connection, sha256):
        return {}
    list_for_removal(connection, [key_of(Shelf.ORIGINALS, sha256)])
    return _refusal(ERASED) | {"sha256": None}


def _taken_at(origin: Origin) -> datetime | None:
    """A phone or a camera may have waited offline, with names that have changed since."""
    times = (origin.taken_at, *(each.time for each in (origin.device, origin.fallback) if each))
    return next((time for time in times if time and time.tzinfo), None)


def _refusal(reason: str) -> Values:
    return {"status": PhotoStatus.REJECTED, "reason": storable(reason)}


def _admit(connection: Connection, values: Values, origin: Origin) -> Recorded:
    waited_seconds = origin.waited_seconds()  # now, because `received_at` is when the transaction began
    names = Names(connection, str(values["organisation"]))
    require_stage(connection, origin.stage, names.me)
    typed = {"site": origin.site, "delivery": origin.delivery, "tag": origin.tag}
    claims = stored_names(names, origin.stage, typed, values["channel"] != Channel.CAMERA, _taken_at(origin))
    adopt_for_new(connection, names)
    passed_at = None if claims["delivery"] else values.get("passed_at")
    if passed_at and (unloaded := connection.scalar(select(covering(names.me, origin.camera, passed_at)))):
        claims = stored_names(names, origin.stage, typed | {"delivery": unloaded}, may_ask=False)
        claims["by_unloading"] = True
    values = values | claims
    if "sha256" not in values:
        return insert_photo(connection, values), None
    if origin.stage is Stage.FOREST:
        values["announced_at"] = connection.scalar(_ANNOUNCED, values)
    return _admit_stored(connection, values, origin, waited_seconds)


def _admit_stored(
    connection: Connection, values: Values, origin: Origin, waited_seconds: float | None
) -> Recorded:
    sha256 = str(values["sha256"])
    earlier = locked_with_bytes(connection, sha256)
    if refused := refuse_erased(connection, sha256):
        return insert_photo(connection, values | refused), None
    if was_withdrawn_by_host(str(values["organisation"]), earlier):
        refused = _refusal("the host has withdrawn this file") | {"sha256": None}
        return insert_photo(connection, values | refused), None
    values = as_repeat(connection, values, earlier)
    standing = standings([*earlier, values | {"id": NEW, "is_withdrawn": False, "duplicate_of": None}])[NEW]
    if first := next((each for each in earlier if each["id"] == standing.duplicate_of), None):
        photo_id = insert_photo(connection, values | standing._asdict() | {"status": PhotoStatus.DUPLICATE})
        is_done = first["status"] == PhotoStatus.DONE
        return photo_id, None if is_done else jobs.retry(connection, first["id"], origin.urgency)
    photo_id = insert_photo(connection, values | standing._asdict() | {"waited_seconds": waited_seconds})
    if earlier:  # it may make those of a later stage suspect
        act_as_endgrain(connection)
        list(restand(connection, locked_with_bytes(connection, sha256)))
    return photo_id, jobs.begin(connection, photo_id, Step.SEGMENT, origin.urgency)

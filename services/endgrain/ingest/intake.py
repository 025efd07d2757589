"""Receiving one photo. Once its id is returned, it is safely stored, or its refusal is on record."""

from collections.abc import Callable
from functools import partial
from uuid import UUID, uuid4

from sqlalchemy import Connection, bindparam, insert, select

from endgrain.backend import Backend
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import photos
from endgrain.domain import PhotoStatus
from endgrain.imaging.cost import check
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.metadata import Capture, read_capture
from endgrain.ingest.origin import Origin
from endgrain.patience import patiently
from endgrain.queues import jobs
from endgrain.queues.steps import LEAF_STAGE, Lane, Step
from endgrain.storage import Shelf
from endgrain.text import storable

_WITH_RECEIPT = select(photos.c.id).where(photos.c.receipt == bindparam("receipt"))
_INSERT = insert(photos).returning(photos.c.id)
_SAME_BYTES = (
    select(photos)
    .where(
        photos.c.sha256 == bindparam("sha256"), photos.c.duplicate_of.is_(None), photos.c.stage != LEAF_STAGE
    )
    .order_by(photos.c.id)
    .with_for_update(key_share=True)  # a worker may be changing its status
)

Values = dict[str, object]
Recorded = tuple[int, Lane | None]
"""The new photo's id, and the job to send."""


def receive(backend: Backend, data: bytes, name: str, origin: Origin, receipt: UUID | None = None) -> int:
    """A `receipt` that is already on record gives that photo's id, so a sender may safely try again."""
    return receive_from(backend, lambda: data, name, origin, receipt)


def refuse(backend: Backend, reason: str, name: str, origin: Origin, receipt: UUID) -> int:
    return record(backend, name, origin.columns() | _refusal(reason), _note_refusal, receipt)


def receive_from(
    backend: Backend, read: Callable[[], bytes], name: str, origin: Origin, receipt: UUID | None = None
) -> int:
    """`read` may raise `UnreadablePhoto`, which is recorded as a refusal."""
    values = origin.columns() | store_original(backend, read, origin.completing)
    write = partial(_admit, origin=origin) if "sha256" in values else _note_refusal
    return record(backend, name, values, write, receipt)


def store_original(
    backend: Backend, read: Callable[[], bytes], complete: Callable[[Capture], Capture] = lambda own: own
) -> Values:
    """The photo's columns: with a `sha256` if it is now stored, or else with the reason to refuse it."""
    try:
        data = read()
        check(data)
    except UnreadablePhoto as error:
        return _refusal(str(error))

    def store() -> str:
        backend.require_room(len(data))
        return backend.store.put(Shelf.ORIGINALS, data)

    sha256 = patiently(store, backend.settings.patience_seconds)
    capture = complete(read_capture(data))
    offset = capture.time.utcoffset() if capture.time else None
    return {
        "status": PhotoStatus.PENDING,
        "sha256": sha256,
        "captured_at": capture.time and capture.time.replace(tzinfo=None),
        "utc_offset_seconds": None if offset is None else int(offset.total_seconds()),
        "latitude": capture.latitude,
        "longitude": capture.longitude,
    }


def record(
    backend: Backend,
    name: str,
    values: Values,
    write: Callable[[Connection, Values], Recorded],
    receipt: UUID | None = None,
) -> int:
    key = receipt or uuid4()

    def commit() -> Recorded:
        with backend.database.transaction() as connection:
            # An outage may have swallowed the answer to a commit that succeeded, or soon will.
            hold(connection, Lock.RECEIPT, key.time_low >> 1)
            if known := connection.scalar(_WITH_RECEIPT, {"receipt": key}):
                return known, None
            return write(connection, values | {"receipt": key, "name": storable(name)})

    photo_id, message = patiently(commit, backend.settings.patience_seconds)
    if message is not None:
        backend.broker.send(message)
    return photo_id


def insert_photo(connection: Connection, values: Values) -> int:
    return int(connection.execute(_INSERT, values).scalar_one())


def _refusal(reason: str) -> Values:
    return {"status": PhotoStatus.REJECTED, "reason": storable(reason)}


def _note_refusal(connection: Connection, values: Values) -> Recorded:
    return insert_photo(connection, values), None


def _admit(connection: Connection, values: Values, origin: Origin) -> Recorded:
    """The same bytes with a claim to another delivery or site are a sighting of their own."""
    hold(connection, Lock.SAME_BYTES, int(str(values["sha256"])[:7], 16))
    earlier = connection.execute(_SAME_BYTES, {"sha256": values["sha256"]}).all()
    suspect_of = earlier[0].id if earlier and earlier[0].stage != origin.stage else None
    values = values | {"suspect_of": suspect_of}
    for first in earlier:
        if (first.stage, first.delivery) == (origin.stage, origin.delivery) and origin.site in (
            None,
            first.site,
        ):
            photo_id = insert_photo(
                connection, values | {"status": PhotoStatus.DUPLICATE, "duplicate_of": first.id}
            )
            if first.status == PhotoStatus.DONE:
                return photo_id, None
            return photo_id, jobs.retry(connection, first.id, origin.urgency)
    photo_id = insert_photo(connection, values)
    return photo_id, jobs.begin(connection, photo_id, Step.SEGMENT, origin.urgency)

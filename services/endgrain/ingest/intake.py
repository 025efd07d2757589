"""Receiving one photo. Once its id is returned, it is safely stored, or its refusal is on record."""

import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, insert, select

from endgrain.backend import Backend
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import photos
from endgrain.domain import PhotoStatus, Stage
from endgrain.imaging.decode import UnreadablePhoto, decode, read_photo
from endgrain.imaging.metadata import read_capture
from endgrain.patience import patiently
from endgrain.queues import jobs
from endgrain.queues.steps import Step
from endgrain.storage import Shelf
from endgrain.text import storable

CHECK_SIDE = 64  # decoding this small is quick, and still reads the whole file

Values = dict[str, object]
Recorded = tuple[int, int | None]
"""The new photo's id, and the id of the photo that now has a job to send."""


def receive_file(backend: Backend, path: Path, name: str, stage: Stage) -> int:
    try:
        data = read_photo(path)
    except UnreadablePhoto as error:
        return _refuse(backend, name, stage, str(error))
    return receive(backend, data, name, stage)


def receive(backend: Backend, data: bytes, name: str, stage: Stage) -> int:
    try:
        decode(data, CHECK_SIDE)
    except UnreadablePhoto as error:
        return _refuse(backend, name, stage, str(error))
    sha256 = patiently(partial(backend.store.put, Shelf.ORIGINALS, data), backend.settings.patience_seconds)
    return _record(backend, name, stage, partial(_admit, sha256=sha256, capture=_capture_values(data)))


def _refuse(backend: Backend, name: str, stage: Stage, reason: str) -> int:
    def write(connection: Connection, values: Values) -> Recorded:
        return _insert(
            connection, values | {"status": PhotoStatus.REJECTED, "reason": storable(reason)}
        ), None

    return _record(backend, name, stage, write)


def _record(
    backend: Backend, name: str, stage: Stage, write: Callable[[Connection, Values], Recorded]
) -> int:
    receipt = uuid.uuid4()

    def commit() -> Recorded:
        with backend.database.transaction() as connection:
            # An outage may have swallowed the answer to a commit that succeeded.
            if known := connection.scalar(select(photos.c.id).where(photos.c.receipt == receipt)):
                return known, None
            return write(connection, {"receipt": receipt, "name": storable(name), "stage": stage})

    photo_id, to_send = patiently(commit, backend.settings.patience_seconds)
    if to_send is not None:
        backend.broker.send(Step.SEGMENT, to_send)
    return photo_id


def _admit(connection: Connection, values: Values, sha256: str, capture: Values) -> Recorded:
    hold(connection, Lock.SAME_BYTES, int(sha256[:7], 16))
    earlier = connection.execute(
        select(photos)
        .where(photos.c.sha256 == sha256, photos.c.duplicate_of.is_(None))
        .order_by(photos.c.id)
        .with_for_update(key_share=True)  # a worker may be changing its status
    ).all()
    values = values | capture | {"sha256": sha256}
    first = next((photo for photo in earlier if photo.stage == values["stage"]), None)
    if first is None:
        suspect_of = earlier[0].id if earlier else None
        photo_id = _insert(connection, values | {"status": PhotoStatus.PENDING, "suspect_of": suspect_of})
        jobs.begin(connection, photo_id)
        return photo_id, photo_id
    repeat = {"status": PhotoStatus.DUPLICATE, "duplicate_of": first.id, "suspect_of": first.suspect_of}
    photo_id = _insert(connection, values | repeat)
    if first.status in (PhotoStatus.FAILED, PhotoStatus.REJECTED):
        jobs.retry(connection, first.id)
        return photo_id, first.id
    return photo_id, None


def _insert(connection: Connection, values: Values) -> int:
    return int(connection.execute(insert(photos).values(values).returning(photos.c.id)).scalar_one())


def _capture_values(data: bytes) -> Values:
    capture = read_capture(data)
    offset = capture.time.utcoffset() if capture.time else None
    return {
        "captured_at": capture.time and capture.time.replace(tzinfo=None),
        "utc_offset_seconds": None if offset is None else int(offset.total_seconds()),
        "latitude": capture.latitude,
        "longitude": capture.longitude,
    }

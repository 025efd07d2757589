"""Work on an original, for a process that must stay small. A vision worker does it if the photo is costly."""

import copy
import json
from collections.abc import Callable
from typing import Any

from sqlalchemy import select

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError, ServerUnavailable
from endgrain.custody.answers.marked import answer_of, place_of
from endgrain.custody.answers.measuring import save_dimensions
from endgrain.custody.answers.pictures import face_picture, original_of, photo_picture
from endgrain.custody.answers.results import photos_numbered
from endgrain.custody.common.erased import store_masked
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.linking.settling import reading
from endgrain.db.actors import Actor
from endgrain.db.tables import faces
from endgrain.imaging.cost import is_light
from endgrain.imaging.decode import CHECK_SIDE, UnreadablePhoto, decode
from endgrain.imaging.masking import only_faces
from endgrain.loads.terms import Dimensions
from endgrain.queues.steps import Step
from endgrain.running.settings import Settings
from endgrain.running.yielding import yielding
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject, ObjectStore, Shelf

Work = Callable[..., bytes]
"""Takes a backend, and arguments that are fit for JSON."""

LIGHT_FILE_BYTES = 30_000_000
TASK = "costly_work"
ERRORS = {
    kind.__name__: kind for kind in (NotFound, Conflict, DamagedObject, ServerUnavailable, EndgrainError)
}


def draw_photo(backend: Backend, photo_id: int, side: int) -> bytes:
    with backend.database.snapshot() as connection:
        return photo_picture(connection, backend.store, photo_id, side)


def draw_face(backend: Backend, face_id: int, side: int) -> bytes:
    with backend.database.snapshot() as connection:
        return face_picture(connection, backend.store, face_id, side)


def draw_answer(backend: Backend, photo_id: int, side: int) -> bytes:
    with reading(backend.database) as connection:
        return answer_of(connection, backend.store, photo_id, side)


def draw_place(backend: Backend, face_id: int, side: int) -> bytes:
    with reading(backend.database) as connection:
        return place_of(connection, backend.store, face_id, side)


def read_size(backend: Backend, photo_id: int) -> bytes:
    with backend.database.snapshot() as connection:
        return json.dumps(decode(original_of(connection, backend.store, photo_id), CHECK_SIDE).size).encode()


def measure(backend: Backend, photo_id: int, dimensions: dict[str, Any], who: str) -> bytes:
    save_dimensions(backend, photo_id, Dimensions.model_validate(dimensions), who)
    return b""


def store_only_faces(backend: Backend, photo_id: int) -> bytes:
    """Gives the hash of a new original, in which nothing else is left."""
    with backend.database.snapshot() as connection:
        [photo], data = (
            photos_numbered(connection, [photo_id]),
            original_of(connection, backend.store, photo_id),
        )
        found = select(faces.c.polygon).where(faces.c.photo_id == photo_id, faces.c.number.is_not(None))
        polygons = connection.scalars(found).all()
    if photo.status is PhotoStatus.PENDING:
        raise Conflict(f"{photo.photo} is still being read. Erase it when it has its result.")
    return store_masked(backend, Shelf.ORIGINALS, only_faces(data, polygons)).encode()


WORKS: dict[str, Work] = {
    work.__name__: work
    for work in (draw_photo, draw_face, draw_answer, draw_place, read_size, measure, store_only_faces)
}


class TooCostly(Exception):
    pass


class LightStore(ObjectStore):
    """Raises `TooCostly` for an original that is too large, or too costly to decode at `side`."""

    def __init__(self, settings: Settings, side: int) -> None:
        super().__init__(settings)
        self._side = side

    def get(self, shelf: Shelf, sha256: str) -> bytes:
        data = super().get(shelf, sha256)
        if shelf is Shelf.ORIGINALS and not is_light(data, self._side):
            raise TooCostly
        return data

    def _admit(self, byte_count: int) -> None:
        if byte_count > LIGHT_FILE_BYTES:
            raise TooCostly


def do_here(backend: Backend, side: int, work: Work, *arguments: object) -> bytes:
    """Raises `TooCostly` before anything has changed."""
    light = copy.copy(backend)
    light.store = LightStore(backend.settings, side)
    return _do(light, work, arguments)


def ask_worker(backend: Backend, work: Work, *arguments: object) -> bytes:
    reply = backend.broker.ask(
        TASK,
        Step.SEGMENT,
        [work.__name__, backend.database.actor.organisation, *arguments],
        backend.settings.patience_seconds,
    )
    outcome, _, body = reply.partition(b":")
    if outcome == b"done":
        return body
    raise ERRORS.get(outcome.decode(), ServerUnavailable)(body.decode() or "The vision worker failed.")


def serve_costly_work(backend: Backend) -> None:
    def reply(name: str, organisation: str, *arguments: object) -> bytes:
        try:
            acting = backend.acting_as(Actor(organisation=organisation))
            return b"done:" + yielding(_do, acting, WORKS[name], arguments)
        except EndgrainError as error:
            kind = next(name for name, kind in ERRORS.items() if isinstance(error, kind))
            return f"{kind}:{error}".encode(errors="backslashreplace")

    backend.broker.answer(TASK, reply)


def _do(backend: Backend, work: Work, arguments: tuple[object, ...]) -> bytes:
    try:
        return work(backend, *arguments)
    except UnreadablePhoto as error:
        raise Conflict(f"The photo cannot be shown: {error}.") from None

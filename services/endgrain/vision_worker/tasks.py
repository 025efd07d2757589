"""From an original to faces, and from faces to templates in the gallery."""

from sqlalchemy import Connection, bindparam, func, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.answers.measuring import measure_photo
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos, templates
from endgrain.domain import Stage
from endgrain.queues.steps import Step
from endgrain.storage import Shelf
from endgrain.vision_worker.records import record_faces

_PHOTO = select(photos).where(photos.c.id == bindparam("photo"))
_SET_PHOTO = update(photos).where(photos.c.id == bindparam("photo"))
_in_gallery = templates.c.version == bindparam("in_service")
_FACES = (
    select(
        *faces.c["id", "patch_sha256"],
        select(templates).where(_in_gallery, templates.c.face_id == faces.c.id).exists().label("is_enrolled"),
    )
    .join_from(faces, photos)
    .where(photos.c.id == bindparam("photo"), photos.c.version == bindparam("in_service"), faces.c.matchable)
    .order_by(faces.c.number)
)
_ENROL = insert(templates).values(
    version=bindparam("in_service"),
    position=select(func.coalesce(func.max(templates.c.position), 0) + 1)
    .where(_in_gallery)
    .scalar_subquery(),
    enrolled_at=func.clock_timestamp(),
)


class Vision:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._latest_patches: dict[str, bytes] = {}

    def segment(self, connection: Connection, photo_id: int) -> Step | None:
        pipeline, store = self._backend.in_service.pipeline(connection), self._backend.store
        photo = connection.execute(_PHOTO, {"photo": photo_id}).one()
        original = store.get(Shelf.ORIGINALS, photo.sha256)
        found = pipeline.find_faces(original, Stage(photo.stage))
        stored = {face.patch: store.put(Shelf.PATCHES, face.patch) for face in found if face.patch}
        self._latest_patches = {sha256: patch for patch, sha256 in stored.items()}
        any_matchable = record_faces(
            connection, photo, found, [stored.get(face.patch or b"") for face in found]
        )
        measure_photo(connection, photo, original)
        connection.execute(_SET_PHOTO, {"photo": photo_id, "version": pipeline.version})
        return Step.EMBED if any_matchable else None

    def embed(self, connection: Connection, photo_id: int) -> Step:
        pipeline = self._backend.in_service.pipeline(connection)
        own = connection.execute(_FACES, {"photo": photo_id, "in_service": pipeline.version}).all()
        if not own:
            return Step.SEGMENT  # the models changed while the photo was on its way
        if new := [face for face in own if not face.is_enrolled]:
            made = pipeline.make_templates([self._patch(face.patch_sha256) for face in new])
            # Held until the commit, so whoever can see a position can see every position before it.
            hold(connection, Lock.GALLERY)
            for face, data in zip(new, made, strict=True):
                row = {"face_id": face.id, "data": data, "embedding": pipeline.method.embedding(data)}
                connection.execute(_ENROL, row | {"in_service": pipeline.version})
        return Step.MATCH

    def _patch(self, sha256: str) -> bytes:
        return self._latest_patches.get(sha256) or self._backend.store.get(Shelf.PATCHES, sha256)

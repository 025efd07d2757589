"""From an original to faces, and from faces to templates in the gallery."""

from sqlalchemy import Connection, func, insert, select, update

from endgrain.backend import Backend
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos, templates
from endgrain.domain import Stage
from endgrain.queues.steps import Step
from endgrain.storage import Shelf
from endgrain.vision_worker.records import record_faces


def segment(backend: Backend, connection: Connection, photo_id: int) -> Step | None:
    pipeline, store = backend.in_service.pipeline(connection), backend.store
    photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
    found = pipeline.find_faces(store.get(Shelf.ORIGINALS, photo.sha256), Stage(photo.stage))
    patches = [store.put(Shelf.PATCHES, face.patch) if face.patch else None for face in found]
    any_matchable = record_faces(connection, photo, found, patches)
    connection.execute(update(photos).where(photos.c.id == photo_id).values(version=pipeline.version))
    return Step.EMBED if any_matchable else None


def embed(backend: Backend, connection: Connection, photo_id: int) -> Step:
    pipeline = backend.in_service.pipeline(connection)
    if connection.scalar(select(photos.c.version).where(photos.c.id == photo_id)) != pipeline.version:
        return Step.SEGMENT  # the models changed while the photo was on its way
    in_gallery = templates.c.version == pipeline.version
    is_enrolled = select(templates).where(in_gallery, templates.c.face_id == faces.c.id).exists()
    new = connection.execute(
        select(faces.c.id, faces.c.patch_sha256)
        .where(faces.c.photo_id == photo_id, faces.c.matchable, ~is_enrolled)
        .order_by(faces.c.number)
    ).all()
    if not new:
        return Step.MATCH
    made = pipeline.make_templates([backend.store.get(Shelf.PATCHES, face.patch_sha256) for face in new])
    # Held until the commit, so whoever can see a position can see every position before it.
    hold(connection, Lock.GALLERY)
    last = connection.scalar(select(func.max(templates.c.position)).where(in_gallery)) or 0
    connection.execute(
        insert(templates).values(version=pipeline.version),
        [
            {
                "position": position,
                "face_id": face.id,
                "data": data,
                "embedding": pipeline.method.embedding(data),
            }
            for position, (face, data) in enumerate(zip(new, made, strict=True), start=last + 1)
        ],
    )
    return Step.MATCH

"""From an original to faces, and from faces to templates in the gallery."""

from sqlalchemy import Connection, func, insert, select, update

from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos, templates
from endgrain.queues.steps import Step
from endgrain.storage import ObjectStore, Shelf
from endgrain.vision import version
from endgrain.vision.faces import find_faces
from endgrain.vision.template import make_templates
from endgrain.vision_worker.records import record_faces


def segment(store: ObjectStore, connection: Connection, photo_id: int) -> Step | None:
    photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
    found = find_faces(store.get(Shelf.ORIGINALS, photo.sha256))
    patches = [store.put(Shelf.PATCHES, face.patch) if face.patch else None for face in found]
    any_matchable = record_faces(connection, photo, found, patches)
    connection.execute(update(photos).where(photos.c.id == photo_id).values(version=version.TEMPLATE_VERSION))
    return Step.EMBED if any_matchable else None


def embed(store: ObjectStore, connection: Connection, photo_id: int) -> Step:
    in_gallery = templates.c.version == version.TEMPLATE_VERSION
    is_enrolled = select(templates).where(in_gallery, templates.c.face_id == faces.c.id).exists()
    new = connection.execute(
        select(faces.c.id, faces.c.patch_sha256)
        .where(faces.c.photo_id == photo_id, faces.c.matchable, ~is_enrolled)
        .order_by(faces.c.number)
    ).all()
    if not new:
        return Step.MATCH
    made = make_templates([store.get(Shelf.PATCHES, face.patch_sha256) for face in new])
    # Held until the commit, so whoever can see a position can see every position before it.
    hold(connection, Lock.GALLERY)
    last = connection.scalar(select(func.max(templates.c.position)).where(in_gallery)) or 0
    connection.execute(
        insert(templates).values(version=version.TEMPLATE_VERSION),
        [
            {"position": position, "face_id": face.id, "data": data}
            for position, (face, data) in enumerate(zip(new, made, strict=True), start=last + 1)
        ],
    )
    return Step.MATCH

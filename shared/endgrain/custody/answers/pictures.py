"""Pictures of faces, photos and links, as JPEG."""

import io

from PIL import Image, ImageDraw
from sqlalchemy import Connection, select

from endgrain.basics.domain import Basis, Evidence, Relation
from endgrain.custody.answers.evidence import links_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.linking.names import face_numbered
from endgrain.custody.linking.sightings import Seen, is_foreign
from endgrain.db.shared_settings import template_version
from endgrain.db.tables import faces, photos, templates
from endgrain.imaging.decode import decode
from endgrain.imaging.masking import only_face
from endgrain.servers.storage import ObjectStore, Shelf

OUTLINE = (255, 255, 255)
"""Not green, which means proven."""


def original_of(connection: Connection, store: ObjectStore, photo_id: int) -> bytes:
    """Never another organisation's, which may show a third one's logs."""
    photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one_or_none()
    if photo is None or photo.sha256 is None or is_foreign(connection, photo):
        raise NotFound(
            f"Photo {photo_id} {'has been erased' if photo and photo.erased_sha256 else 'is not stored'}."
        )
    return store.get(Shelf.ORIGINALS, photo.sha256)


def photo_picture(connection: Connection, store: ObjectStore, photo_id: int, side: int) -> bytes:
    """Upright, in a format that every browser shows, with its faces outlined."""
    picture = decode(original_of(connection, store, photo_id), side)
    image = Image.fromarray(picture.pixels)
    image.thumbnail((side, side))
    scale, pen = image.width / picture.size[0], ImageDraw.Draw(image)
    for polygon in connection.scalars(
        select(faces.c.polygon).where(faces.c.photo_id == photo_id, faces.c.number.is_not(None))
    ):
        pen.line([(x * scale, y * scale) for x, y in (*polygon, polygon[0])], OUTLINE, max(1, side // 300))
    return _jpeg(image)


def face_picture(connection: Connection, store: ObjectStore, face_id: int, side: int) -> bytes:
    seen = face_numbered(connection, face_id)
    if seen.row.patch_sha256 is None:
        return photo_picture(connection, store, seen.row.photo_id, side)
    image = Image.open(io.BytesIO(_patch(store, seen, is_alone=False)))
    image.thumbnail((side, side))
    return _jpeg(image)


def link_picture(
    connection: Connection, store: ObjectStore, first: int, second: int, is_alone: bool = False
) -> bytes:
    """Both faces lined up, and where they agree. If each `is_alone`, nothing of its neighbours shows."""
    from endgrain.matching.picture import evidence_picture

    both = sorted(
        (face_numbered(connection, face) for face in (first, second)),
        key=lambda seen: (seen.stage.order, seen.row.face),
    )
    ours, theirs = (seen.row for seen in both)
    link = next(
        (each for each in links_of(connection, [first]) if each["faces"] == sorted((first, second))), None
    )
    made = dict(
        connection.execute(
            select(templates.c.face_id, templates.c.data).where(
                templates.c.face_id.in_([first, second]), templates.c.version == template_version()
            )
        ).all()
    )
    if link is None or len(made) < 2 or link["version"] != connection.scalar(select(template_version())):
        raise NotFound(f"The current models have not compared faces {first} and {second}.")
    return _jpeg(
        evidence_picture(
            (_patch(store, both[0], is_alone), _patch(store, both[1], is_alone)),
            (made[ours.face], made[theirs.face]),
            Evidence(link["score"], Basis(link["basis"]), Relation(link["relation"]), link["measures"]),
            (f"{ours.stage}: {ours.name}", f"{theirs.stage}: {theirs.name}"),
        )
    )


def _patch(store: ObjectStore, seen: Seen, is_alone: bool) -> bytes:
    patch = store.get(Shelf.PATCHES, seen.row.patch_sha256 or "")
    return only_face(patch) if is_alone or seen.is_foreign else patch


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()

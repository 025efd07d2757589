"""Giving a photo's faces their diameters, and keeping what people say of its sizes."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection, bindparam, insert, select, update

from endgrain.basics.domain import SMALLEST_PILE, PhotoStatus
from endgrain.custody.answers.pictures import original_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.linking.settling import writing
from endgrain.db.custody_tables import dimensions
from endgrain.db.database import among
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import faces, photos
from endgrain.loads.terms import Dimensions
from endgrain.servers.backend import Backend

if TYPE_CHECKING:
    from endgrain.imaging.decode import Picture
    from endgrain.loads.diameters import Diameters
    from endgrain.loads.numbering import Polygon

SCALES = {"known_length", "millimetres_per_pixel"}

_FACES = select(*faces.c["id", "polygon"]).where(
    faces.c.photo_id == bindparam("photo"), faces.c.number.is_not(None)
)
_SET_DIAMETER = update(faces).where(faces.c.id == bindparam("face"))


def dimensions_of(connection: Connection, photo_ids: Collection[int]) -> dict[int, Dimensions]:
    """The latest for each photo that has any."""
    query = select(dimensions).where(among(dimensions.c.photo_id, photo_ids)).order_by(dimensions.c.id)
    return {
        row["photo_id"]: Dimensions.model_validate({name: row[name] for name in Dimensions.model_fields})
        for row in connection.execute(query).mappings()
    }


def diameters_of(
    photo: PhotoRow,
    polygons: Sequence["Polygon"],
    data: bytes,
    given: Dimensions | None,
    first: "Picture | None" = None,
) -> "Diameters | None":
    """`photo` is its row from before its faces are stored, and `data` its file."""
    from endgrain.loads.diameters import measure_faces

    if photo.version is None and photo.camera and len(polygons) < SMALLEST_PILE:
        return None  # a line has no time to look for markers, and its camera's scale needs no correction
    return measure_faces(data, polygons, given or Dimensions(), photo.millimetres_per_pixel, first)


def measure_photo(connection: Connection, photo: PhotoRow, data: bytes) -> None:
    """Once more, from the faces that are stored."""
    rows = connection.execute(_FACES, {"photo": photo.id}).all()
    given = dimensions_of(connection, [photo.id]).get(photo.id)
    found = diameters_of(photo, [row.polygon for row in rows], data, given)
    diameters = found.millimetres if found else [None] * len(rows)
    changes = [
        {"face": row.id, "diameter_mm": diameter, "scaled_by": found and found.scaled_by}
        for row, diameter in zip(rows, diameters, strict=True)
    ]
    connection.execute(_SET_DIAMETER, changes)


def save_dimensions(backend: Backend, photo_id: int, given: Dimensions, who: str) -> None:
    """A field that is not given keeps its value, but a new scale replaces an earlier one of either kind."""
    with backend.database.snapshot() as connection:
        photo = _original(connection, photo_id)
        data = original_of(connection, backend.store, photo.id)
    changes = given.model_dump(include=given.model_fields_set)
    if any(changes.get(name) for name in SCALES):
        changes = dict.fromkeys(SCALES) | changes
    with writing(backend.database, who) as connection:
        held = dimensions_of(connection, [photo.id]).get(photo.id, Dimensions()).model_dump()
        if held | changes != held:
            connection.execute(insert(dimensions), {"photo_id": photo.id} | held | changes)
        measure_photo(connection, photo, data)


def _original(connection: Connection, photo_id: int) -> PhotoRow:
    photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one_or_none()
    if photo is None:
        raise NotFound(f"There is no photo {photo_id}.")
    if photo.duplicate_of:
        return _original(connection, photo.duplicate_of)
    if photo.status != PhotoStatus.DONE:
        raise Conflict(f"Photo {photo_id} cannot be measured: it is {photo.status}.")
    if not connection.execute(_FACES, {"photo": photo_id}).first():
        raise Conflict(f"Photo {photo_id} cannot be measured: it shows no log end.")
    return photo

"""Reading the own positions of photos that were stored before typed ones were told apart from them."""

from sqlalchemy import select, update

from endgrain.custody.linking.settling import writing
from endgrain.db.database import AnyRow
from endgrain.db.tables import cameras, photos
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.metadata import Capture, read_capture
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject, Shelf

BATCH = 50
_UNREAD = (
    select(photos, cameras.c.profile)
    .outerjoin(cameras, cameras.c.name == photos.c.camera)
    .where(photos.c.is_unread)
    .order_by(photos.c.id.desc())
    .limit(BATCH)
)


def read_own_positions(backend: Backend) -> None:
    """The newest first. Until its turn, a photo's position proves nothing."""
    while True:
        with backend.database.snapshot() as connection:
            unread = connection.execute(_UNREAD).all()
        if not unread:
            return
        found = {photo.id: _own_position(backend, photo) for photo in unread}
        with writing(backend.database, "endgrain", "its file's own position was read") as connection:
            for photo_id, own in found.items():
                values = {"is_unread": False, "own_latitude": own.latitude, "own_longitude": own.longitude}
                connection.execute(update(photos).where(photos.c.id == photo_id).values(values))


def _own_position(backend: Backend, photo: AnyRow) -> Capture:
    fixed = Capture(None, *map((photo.profile or {}).get, ("latitude", "longitude")))
    if (fixed.latitude, fixed.longitude) == (photo.latitude, photo.longitude):
        return fixed
    try:
        return read_capture(backend.store.get(Shelf.ORIGINALS, photo.sha256)) if photo.sha256 else Capture()
    except (DamagedObject, UnreadablePhoto):
        return Capture()

"""Which objects the database speaks of."""

from sqlalchemy import Connection, select

from endgrain.db.tables import faces, leaf_models, models, photos
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, is_key, key_of

COLUMNS = {
    Shelf.ORIGINALS: photos.c.sha256,
    Shelf.PATCHES: faces.c.patch_sha256,
    Shelf.MODELS: models.c.sha256,
    Shelf.LEAF_MODELS: leaf_models.c.sha256,
}


def referenced_keys(connection: Connection) -> set[str]:
    return {
        key_of(shelf, sha256)
        for shelf in Shelf
        for sha256 in connection.scalars(
            select(COLUMNS[shelf]).where(COLUMNS[shelf].is_not(None)).execution_options(yield_per=10_000)
        )
    }


def unnamed_keys(backend: Backend) -> list[str]:
    """Of the objects that endgrain could have stored."""
    listed = set(filter(is_key, backend.store.listing()))
    with backend.database.snapshot() as connection:
        return sorted(listed - referenced_keys(connection))


def photo_names(connection: Connection, key: str) -> list[str]:
    """The photos that an object belongs to."""
    sha256 = key.rpartition("/")[2]
    with_patch = select(faces.c.photo_id).where(faces.c.patch_sha256 == sha256)
    which = photos.c.id.in_(with_patch) if key.startswith(Shelf.PATCHES) else photos.c.sha256 == sha256
    return list(connection.scalars(select(photos.c.name).where(which).distinct().order_by(photos.c.name)))

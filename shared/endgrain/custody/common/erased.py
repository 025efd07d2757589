"""The list of objects that must stay out of the store, unless a record names them."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.custody.common.sql import one_of
from endgrain.db.custody_tables import erased_objects
from endgrain.db.tables import faces, photos
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, key_of, sha256_of

_IS_ERASED = select(
    exists().where(photos.c.erased_sha256 == bindparam("sha256"))
    | (
        exists().where(erased_objects.c.key == bindparam("key"))
        & ~exists().where(photos.c.sha256 == bindparam("sha256"))
    )
)


def is_erased(connection: Connection, sha256: str) -> bool:
    """Whether this is an erased photo's file, or a masked copy that has been erased in its turn."""
    return bool(connection.scalar(_IS_ERASED, {"sha256": sha256, "key": key_of(Shelf.ORIGINALS, sha256)}))


def list_for_removal(connection: Connection, keys: Iterable[str]) -> None:
    if rows := [{"key": key} for key in sorted(set(keys))]:
        afresh = {"removed_at": None, "due_at": func.now(), "is_vacuumed": False}
        connection.execute(
            insert(erased_objects).on_conflict_do_update(index_elements=["key"], set_=afresh), rows
        )


def store_masked(backend: Backend, shelf: Shelf, data: bytes) -> str:
    """For an erasure that is under way. The object is listed first, so it stays only if that commits."""
    with backend.database.transaction() as connection:
        list_for_removal(connection, [key_of(shelf, sha256_of(data))])
    return backend.store.put(shelf, data)


def in_use(connection: Connection, keys: Collection[str]) -> set[str]:
    """Files that differ only in their metadata share their patches, and what is left of them."""
    hashes = [key.rpartition("/")[2] for key in keys]
    return set(keys) & {
        key_of(shelf, sha256)
        for shelf, column in ((Shelf.PATCHES, faces.c.patch_sha256), (Shelf.ORIGINALS, photos.c.sha256))
        for sha256 in connection.scalars(select(column).where(one_of(column, hashes)))
    }


def erased_among(connection: Connection, keys: Collection[str]) -> set[str]:
    listed = {key for key in connection.scalars(select(erased_objects.c.key)) if key in keys}
    return listed - in_use(connection, listed)

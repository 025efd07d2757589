"""Advisory locks. Postgres frees them when their holder dies, so none needs a timeout."""

from enum import IntEnum

from sqlalchemy import BigInteger, Connection, TextualSelect, text


class Lock(IntEnum):
    MIGRATIONS = 1
    SAME_BYTES = 2
    GALLERY = 3
    GROUPING = 4
    RECEIPT = 20
    BATCH = 21
    EPCIS = 40


def hold(connection: Connection, lock: Lock, key: int = 0) -> None:
    """Wait for the lock, and keep it until the transaction ends."""
    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(%s, %s)", (int(lock), key))


def try_lock_photo(connection: Connection, photo_id: int) -> bool:
    """Lock a photo across transactions. One-number keys never collide with the two-number keys above."""
    return bool(connection.exec_driver_sql("SELECT pg_try_advisory_lock(%s)", (photo_id,)).scalar())


def unlock_photo(connection: Connection, photo_id: int) -> None:
    connection.exec_driver_sql("SELECT pg_advisory_unlock(%s)", (photo_id,))


def locked_photos() -> TextualSelect:
    """The photos that a worker has in hand."""
    return text(
        """
        SELECT (classid::bigint << 32) | objid::bigint AS photo_id FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        """
    ).columns(photo_id=BigInteger)

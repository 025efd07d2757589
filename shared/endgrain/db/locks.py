"""Advisory locks. Postgres frees them when their holder dies, so none needs a timeout."""

from collections.abc import Iterable
from enum import IntEnum, unique

from sqlalchemy import BigInteger, Connection, Executable, TextualSelect, text
from sqlalchemy.exc import OperationalError

LOCK_NOT_AVAILABLE = "55P03"


@unique
class Lock(IntEnum):
    MIGRATIONS = 1
    SAME_BYTES = 2
    GALLERY = 3
    GROUPING = 4
    ERASING = 10
    PATCHES = 11
    RECEIPT = 20
    BATCH = 21
    NAMES = 22
    TOKEN_NAMES = 23
    EPCIS = 40
    ACCOUNTS = 41
    CHANGES = 42
    LINE = 43
    RECORDS = 60
    """An import holds it alone, and other people's changes share it. No photo needs it."""
    SETTLING = 61
    API_JOBS = 62
    API_WORKER = 63
    HISTORY = 1000
    """The history's triggers take it, as a transaction commits."""


def hold(connection: Connection, lock: Lock, key: int = 0) -> None:
    """Wait for the lock, and keep it until the transaction ends."""
    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(%s, %s)", (int(lock), key))


def try_hold(connection: Connection, lock: Lock) -> bool:
    return bool(connection.exec_driver_sql("SELECT pg_try_advisory_xact_lock(%s, 0)", (int(lock),)).scalar())


def share_patches(connection: Connection, hashes: Iterable[str]) -> None:
    """For whoever stores patches and then records them, so that none is removed in between."""
    locking = "SELECT pg_advisory_xact_lock_shared(%s, key) FROM unnest(%s::int[]) AS key"
    connection.exec_driver_sql(locking, (int(Lock.PATCHES), sorted(set(map(_patch_key, hashes)))))


def try_hold_patch(connection: Connection, sha256: str) -> bool:
    """It never waits, since the line's frames would queue behind it."""
    locking = "SELECT pg_try_advisory_xact_lock(%s, %s)"
    return bool(connection.exec_driver_sql(locking, (int(Lock.PATCHES), _patch_key(sha256))).scalar())


def _patch_key(sha256: str) -> int:
    """Patches share 256 locks, or a large pile would fill Postgres's table of them."""
    return int(sha256[:2], 16)


def share(connection: Connection, lock: Lock) -> None:
    """Like `hold`, beside others who share it."""
    connection.exec_driver_sql("SELECT pg_advisory_xact_lock_shared(%s, 0)", (int(lock),))


def try_share(connection: Connection, lock: Lock) -> bool:
    taken = connection.exec_driver_sql("SELECT pg_try_advisory_xact_lock_shared(%s, 0)", (int(lock),))
    return bool(taken.scalar())


def outwait(connection: Connection, lock: Lock) -> None:
    """Wait until those who have the lock or have asked for it are done, and do not keep it."""
    passing = "SELECT pg_advisory_lock(%(lock)s, 0), pg_advisory_unlock(%(lock)s, 0)"
    connection.exec_driver_sql(passing, {"lock": int(lock)})


def unless_locked(connection: Connection, statement: Executable) -> None:
    """It is left undone if it would have to wait for another transaction's row."""
    try:
        with connection.begin_nested():
            connection.exec_driver_sql("SET LOCAL lock_timeout = '50ms'")
            connection.execute(statement)
            connection.exec_driver_sql("SET LOCAL lock_timeout = DEFAULT")
    except OperationalError as error:
        if getattr(error.orig, "pgcode", None) != LOCK_NOT_AVAILABLE:
            raise


def try_lock_photos(connection: Connection, photo_ids: list[int]) -> set[int]:
    """Returns those that are now locked, across transactions. One-number keys never meet the keys above."""
    locking = "SELECT id FROM unnest(%s::bigint[]) AS id WHERE pg_try_advisory_lock(id)"
    return set(connection.exec_driver_sql(locking, (photo_ids,)).scalars())


def unlock_photos(connection: Connection) -> None:
    connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")


def locked_photos() -> TextualSelect:
    """The photos that a worker has in hand."""
    return text(
        """
        SELECT (classid::bigint << 32) | objid::bigint AS photo_id FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        """
    ).columns(photo_id=BigInteger)

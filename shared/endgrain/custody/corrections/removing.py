"""Taking erased objects out of the store, and keeping them out.

A store may undo a removal when its power is cut, and a late write may bring an object back. So each key is
looked at again for ever, at doubling intervals.
"""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.common.erased import in_use
from endgrain.custody.corrections.same_bytes import hold_bytes
from endgrain.db.custody_tables import erased_objects
from endgrain.db.locks import Lock, hold, try_hold_patch
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf

SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=5), timedelta(days=1)
DUE = erased_objects.c.due_at <= func.now()
NOT_YET_REMOVED = erased_objects.c.removed_at.is_(None)
BEING_REMOVED = NOT_YET_REMOVED & (erased_objects.c.due_at > func.now() - timedelta(minutes=1))
"""Only a fault keeps an object waiting for longer."""


def remove_erased(backend: Backend, which: ColumnElement[bool] = DUE) -> None:
    """The ingest service runs it every few seconds. An object that the store refuses holds up no other."""
    with backend.database.connect() as connection:
        keys = connection.scalars(select(erased_objects.c.key).where(which)).all()
    refusal = None
    for key in keys:
        try:
            with backend.database.transaction() as connection:
                _look_at(backend, connection, key)
        except ServerUnavailable as error:
            backend.probe_database()  # an outage ends the round
            backend.probe_store()
            refusal = error
    if refusal:
        raise refusal


def remove_orphans(backend: Backend, keys: Iterable[str], older_than: timedelta) -> None:
    """Only pictures. A young one may be about to get its record."""
    for key in keys:
        if key.startswith((f"{Shelf.ORIGINALS}/", f"{Shelf.PATCHES}/")):
            with backend.database.transaction() as connection:
                if _hold(connection, key) and not in_use(connection, [key]):
                    age = backend.store.age_of(key)
                    if age is not None and age >= older_than:
                        backend.store.remove(key)


def _look_at(backend: Backend, connection: Connection, key: str) -> None:
    this = erased_objects.c.key == key
    if not _hold(connection, key):
        return  # it stays due
    if in_use(connection, [key]):
        connection.execute(delete(erased_objects).where(this))
        return
    if connection.scalar(select(NOT_YET_REMOVED).where(this)) or backend.store.age_of(key) is not None:
        backend.store.remove(key)
        connection.execute(update(erased_objects).where(this).values(removed_at=func.clock_timestamp()))
    pause = func.least(func.greatest(func.now() - erased_objects.c.removed_at, SHORTEST_PAUSE), LONGEST_PAUSE)
    connection.execute(update(erased_objects).where(this).values(due_at=func.now() + pause))


def _hold(connection: Connection, key: str) -> bool:
    """Keeps out those who would give the object a record. False if a vision worker may be doing so."""
    hold(connection, Lock.ERASING)
    sha256 = key.rpartition("/")[2]
    if key.startswith(Shelf.PATCHES):
        return try_hold_patch(connection, sha256)
    hold_bytes(connection, sha256)
    return True

"""A file that waits between its preview and its import.

It may hold names and prices that endgrain does not store, so it is encrypted, and only the preview's
page has the key.
"""

import hashlib
from datetime import timedelta
from uuid import UUID

from cryptography.fernet import Fernet
from sqlalchemy import delete, func, insert, select

from endgrain.basics.text import storable
from endgrain.custody.common.problems import NotFound
from endgrain.db.custody_tables import uploads
from endgrain.db.database import Database

KEPT_FOR = timedelta(hours=12)
_IS_OLD = uploads.c.uploaded_at < func.now() - KEPT_FOR


def keep_upload(database: Database, name: str, data: bytes) -> str:
    """Returns its key."""
    key = Fernet.generate_key().decode()
    with database.transaction() as connection:
        connection.execute(delete(uploads).where(_IS_OLD))
        connection.execute(
            insert(uploads).values(id=_id(key), name=storable(name), data=Fernet(key).encrypt(data))
        )
    return key


def kept_upload(database: Database, key: str) -> tuple[str, bytes]:
    """Its name and bytes."""
    with database.snapshot() as connection:
        row = connection.execute(select(uploads).where(uploads.c.id == _id(key), ~_IS_OLD)).one_or_none()
    if row is None:
        raise NotFound("That file has been imported, or its preview is too old. Choose the file again.")
    return row.name, Fernet(key).decrypt(row.data)


def drop_upload(database: Database, key: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(uploads).where(uploads.c.id == _id(key)))


def _id(key: str) -> UUID:
    return UUID(bytes=hashlib.sha256(storable(key).encode()).digest()[:16])

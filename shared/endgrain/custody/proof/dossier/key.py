"""The installation's signing key. It is kept in Postgres, so that a backup carries it."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.custody_tables import signing_keys
from endgrain.db.database import Database

PURPOSE = "dossier"


def signing_key(database: Database) -> Ed25519PrivateKey:
    """It is made on first use."""
    with database.transaction() as connection:
        fresh = Ed25519PrivateKey.generate().private_bytes_raw()
        connection.execute(
            insert(signing_keys).values(purpose=PURPOSE, private_key=fresh).on_conflict_do_nothing()
        )
        kept = connection.execute(select(signing_keys.c.private_key).where(signing_keys.c.purpose == PURPOSE))
        return Ed25519PrivateKey.from_private_bytes(bytes(kept.scalar_one()))

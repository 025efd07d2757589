"""A photo's hash may come ahead of its bytes. That shows that the photo existed by then."""

from collections.abc import Collection

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import announcements


def announce(connection: Connection, hashes: Collection[str]) -> int:
    """The first time counts. They are SHA-256 in lower-case hexadecimal. Returns how many are new."""
    rows = [{"organisation": actor_of(connection).organisation, "sha256": each} for each in sorted(hashes)]
    adding = insert(announcements).on_conflict_do_nothing().returning(announcements.c.sha256)
    return len(connection.execute(adding, rows).all()) if rows else 0

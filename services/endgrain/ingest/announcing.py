"""A photo's hash may come ahead of its bytes. That shows that the photo existed by then."""

from collections.abc import Collection

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import announcements


def announce(connection: Connection, hashes: Collection[str]) -> None:
    """The first time counts. They are SHA-256 in lower-case hexadecimal."""
    if rows := [
        {"organisation": actor_of(connection).organisation, "sha256": each} for each in sorted(hashes)
    ]:
        connection.execute(insert(announcements).on_conflict_do_nothing(), rows)

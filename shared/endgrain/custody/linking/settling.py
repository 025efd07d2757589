"""Bringing logs up to date with a change that no matcher saw, such as a new plot or a photo sent twice."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select

from endgrain.custody.history.entries import act_as
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.regroup import regroup
from endgrain.db.custody_tables import stale_photos
from endgrain.db.database import Database, among
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos

BATCH = 200


def mark_stale(connection: Connection, which: ColumnElement[bool]) -> None:
    own, repeated = (
        select(column).where(which, column.is_not(None)) for column in photos.c["id", "duplicate_of"]
    )
    connection.execute(insert(stale_photos).from_select(["photo_id"], own.union(repeated)))


def settle(database: Database) -> None:
    """In batches, so that the matchers never wait long for the lock."""
    while True:
        with database.transaction() as connection:
            if not connection.scalar(select(exists().select_from(stale_photos))):
                return
            hold(connection, Lock.GROUPING)
            oldest = select(stale_photos.c.id).order_by(stale_photos.c.id).limit(BATCH)
            taken = (
                delete(stale_photos).where(stale_photos.c.id.in_(oldest)).returning(stale_photos.c.photo_id)
            )
            theirs = among(faces.c.photo_id, connection.scalars(taken))
            regroup(
                connection,
                connection.scalars(select(faces.c.id).select_from(decided_faces).where(theirs)).all(),
            )


@contextmanager
def reading(database: Database) -> Iterator[Connection]:
    """A snapshot in which every flag reflects every record."""
    settle(database)
    with database.snapshot() as connection:
        yield connection


@contextmanager
def writing(database: Database, who: str, why: str | None = None) -> Iterator[Connection]:
    """One person's change: all of it or none."""
    with database.transaction() as connection:
        act_as(connection, who, why)
        hold(connection, Lock.GROUPING)
        yield connection
    settle(database)

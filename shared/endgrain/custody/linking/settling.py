"""Bringing logs up to date with a change that no matcher saw, such as a new plot or a photo sent twice.

Triggers note each fact that changes, and each log has noted the facts that it read. So nothing that makes a
change needs to know what depends on it.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import Semaphore

from sqlalchemy import BigInteger, Connection, cast, delete, exists, func, insert, select, text

from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.common.sql import one_of, texts
from endgrain.custody.history.entries import act_as
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.facts import Fact
from endgrain.custody.linking.ledger import leaves_version_now
from endgrain.custody.linking.regroup import regroup
from endgrain.db.actors import Actor
from endgrain.db.custody_tables import changed_facts, log_reads, stale_photos
from endgrain.db.database import Database, among
from endgrain.db.locks import Lock, hold, outwait, share, try_share
from endgrain.db.tables import faces

SMALLEST_BATCH, FIRST_BATCH, LARGEST_BATCH = 4, 10, 200
HOLD_SECONDS = 0.1
"""Batches of photos grow or shrink, so that each holds the grouping lock for about this long."""
_TAKE_FACTS = text(
    "DELETE FROM changed_facts WHERE ctid = ANY(ARRAY(SELECT ctid FROM changed_facts LIMIT 20000)) "
    "RETURNING fact"
)
_WAITING_FOR_IMPORT = Semaphore(4)
"""Each holds a thread and a connection, and the line must find some free."""
_IS_UNSETTLED = select(exists().select_from(stale_photos) | exists().select_from(changed_facts))


def regroup_later(connection: Connection, face_ids: Collection[int]) -> None:
    theirs = select(faces.c.photo_id).where(among(faces.c.id, face_ids)).distinct()
    connection.execute(insert(stale_photos).from_select(["photo_id"], theirs))


def is_settled(connection: Connection) -> bool:
    return not connection.scalar(_IS_UNSETTLED)


def settle(database: Database) -> None:
    """In batches, so that the matchers never wait long for the lock. Whoever asks, it acts for the host."""
    size = FIRST_BATCH
    while True:
        with database.acting_as(Actor()).transaction() as connection:
            if is_settled(connection):
                return
            hold(connection, Lock.SETTLING)  # or a frame would wait for a batch of each who is settling
            if changed := set(connection.scalars(_TAKE_FACTS)):
                outwait(connection, Lock.GROUPING)  # a matcher may have read these facts as they were
                _mark_readers(connection, changed)
                continue
            hold(connection, Lock.GROUPING)
            began = time.monotonic()
            _regroup_oldest(connection, size)
        is_quick = time.monotonic() - began < HOLD_SECONDS
        size = min(size + size // 2, LARGEST_BATCH) if is_quick else max(size // 2, SMALLEST_BATCH)


def _regroup_oldest(connection: Connection, count: int) -> None:
    oldest = select(stale_photos.c.id).order_by(stale_photos.c.id).limit(count)
    taken = delete(stale_photos).where(stale_photos.c.id.in_(oldest)).returning(stale_photos.c.photo_id)
    theirs = among(faces.c.photo_id, connection.scalars(taken))
    if face_ids := connection.scalars(select(faces.c.id).select_from(decided_faces).where(theirs)).all():
        regroup(connection, face_ids)


def _mark_readers(connection: Connection, changed: Collection[str]) -> None:
    photo, leaves = Fact.PHOTO.of(""), Fact.LEAVES.of("")
    readers = [one_of(log_reads.c.fact, changed) & log_reads.c.version.is_(None)] + [
        (log_reads.c.fact == fact)
        & (log_reads.c.version != leaves_version_now(connection, fact.removeprefix(leaves)))
        for fact in changed
        if fact.startswith(leaves)
    ]
    for which in readers:
        theirs = select(faces.c.photo_id).join(log_reads, log_reads.c.log == faces.c.own_log).where(which)
        connection.execute(insert(stale_photos).from_select(["photo_id"], theirs.distinct()))
    if own := [fact.removeprefix(photo) for fact in changed if fact.startswith(photo)]:
        numbers = select(cast(func.unnest(texts(own)), BigInteger))
        connection.execute(insert(stale_photos).from_select(["photo_id"], numbers))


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
        _wait_for_import(connection)
        hold(connection, Lock.GROUPING)
        yield connection
    settle(database)


def _wait_for_import(connection: Connection) -> None:
    if try_share(connection, Lock.RECORDS):
        return
    if not _WAITING_FOR_IMPORT.acquire(blocking=False):
        raise ServerUnavailable("Too many changes are waiting for an import.")
    try:
        share(connection, Lock.RECORDS)
    finally:
        _WAITING_FOR_IMPORT.release()

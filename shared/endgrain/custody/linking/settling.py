"""Bringing logs up to date with a change that no matcher saw, such as a new plot or a photo sent twice.

Triggers note each fact that changes, and each log has noted the facts that it read. So nothing that makes a
change needs to know what depends on it.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import Semaphore

from sqlalchemy import BigInteger, Connection, cast, delete, exists, func, insert, select, text, update

from endgrain.basics.domain import HOST
from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.common.sql import one_of, texts
from endgrain.custody.history.entries import act_as
from endgrain.custody.linking.cards import faces_lacking_records
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.facts import Fact
from endgrain.custody.linking.ledger import leaves_version_now
from endgrain.custody.linking.regroup import regroup
from endgrain.db.actors import Actor, actor_of
from endgrain.db.custody_tables import changed_facts, log_reads, stale_photos
from endgrain.db.database import Database, among
from endgrain.db.locks import Lock, hold, outwait, share, try_hold, try_share
from endgrain.db.tables import faces

SMALLEST_BATCH, FIRST_BATCH, LARGEST_BATCH = 4, 10, 200
HOLD_SECONDS = 0.1
"""Batches of faces grow or shrink, so that each holds the grouping lock for about this long."""
_TAKE_FACTS = text(
    "DELETE FROM changed_facts WHERE ctid = ANY(ARRAY(SELECT ctid FROM changed_facts LIMIT 20000)) "
    "RETURNING fact"
)
_HOST_WAITING, _OTHERS_WAITING = Semaphore(3), Semaphore(3)
"""For an import. Each holds a thread and a connection, and the line must find some free."""
_IS_UNSETTLED = select(exists().select_from(stale_photos) | exists().select_from(changed_facts))


def regroup_later(connection: Connection, face_ids: Collection[int]) -> None:
    theirs = select(faces.c.photo_id).where(among(faces.c.id, face_ids)).distinct()
    connection.execute(insert(stale_photos).from_select(["photo_id"], theirs))


def register_missed(database: Database) -> None:
    """Has the empty records made that were left to an import which then failed."""
    with database.transaction() as connection:
        if face_ids := faces_lacking_records(connection):
            regroup_later(connection, face_ids)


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
    """At most so many faces, so a pile takes many batches."""
    oldest = select(stale_photos.c.id).order_by(stale_photos.c.id).limit(count)
    taken, done_to = among(stale_photos.c.id, connection.scalars(oldest)), stale_photos.c.done_to
    is_stale = (stale_photos.c.photo_id == faces.c.photo_id) & (faces.c.id > done_to)
    left = select(faces.c.id).select_from(decided_faces.join(stale_photos, is_stale)).where(taken)
    face_ids = sorted(set(connection.scalars(left)))
    if len(face_ids) > count:
        last = face_ids[count - 1]
        connection.execute(update(stale_photos).where(taken, done_to < last).values(done_to=last))
    else:
        connection.execute(delete(stale_photos).where(taken))
    if face_ids:
        regroup(connection, face_ids[:count])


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
        hold_records(connection)
        hold(connection, Lock.GROUPING)
        yield connection
    settle(database)


def hold_records(connection: Connection, alone: bool = False) -> None:
    """Waits for an import. The host has places of its own, so that others cannot keep it from a change."""
    if (try_hold if alone else try_share)(connection, Lock.RECORDS):
        return
    places = _HOST_WAITING if actor_of(connection).organisation == HOST else _OTHERS_WAITING
    if not places.acquire(blocking=False):
        raise ServerUnavailable("Too many changes are waiting for an import.")
    try:
        (hold if alone else share)(connection, Lock.RECORDS)
    finally:
        places.release()

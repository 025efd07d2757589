"""Putting a scanner's log on record once, however often it is sent, and reading it."""

import zlib
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, func, insert, select, true

from endgrain.custody.common.paging import Page, page_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.sql import newest_first
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.custody.line.scans import LineLog, Measures, Scan
from endgrain.db.actors import actor_of
from endgrain.db.database import AnyRow, among
from endgrain.db.line_tables import line_logs
from endgrain.db.locks import Lock, hold

SHORTEST_ROUND = timedelta(minutes=1)
"""No counter comes round sooner."""


def record_scan(connection: Connection, scan: Scan, photo_ids: Sequence[int], received_at: datetime) -> int:
    actor = actor_of(connection)
    hold(connection, Lock.LINE, zlib.crc32(f"{scan.camera}:{scan.number}".encode()) >> 1)
    if first := _first_sending(connection, scan, photo_ids):
        return int(first.id)
    act_as_endgrain(connection)
    row = scan.model_dump(include=set(Scan.model_fields)) | {
        "organisation": actor.organisation,
        "sender": actor.who,
        "photo_ids": list(photo_ids),
        "received_at": received_at,
    }
    return int(connection.execute(insert(line_logs).values(row).returning(line_logs.c.id)).scalar_one())


def line_log(connection: Connection, number: int, which: ColumnElement[bool]) -> LineLog:
    row = connection.execute(select(line_logs).where(line_logs.c.id == number, which)).one_or_none()
    if row is None:
        raise NotFound(f"There is no scanned log {number}.")
    return LineLog.of(row)


def answered_among(connection: Connection, numbers: Collection[int]) -> set[int]:
    query = select(line_logs.c.id).where(among(line_logs.c.id, numbers), line_logs.c.answer.is_not(None))
    return set(connection.scalars(query))


def list_line_logs(
    connection: Connection, which: ColumnElement[bool], after: str | None, limit: int
) -> Page[LineLog]:
    rows = connection.execute(newest_first(select(line_logs).where(which), line_logs.c.id, after, limit))
    return page_of(rows.all(), limit, lambda row: row.id, LineLog.of)


def has_number(number: str, passed_at: datetime | None) -> ColumnElement[bool]:
    """In the same round of the counter, as far as the times tell."""
    when = line_logs.c.passed_at
    is_near = when.between(passed_at - SHORTEST_ROUND, passed_at + SHORTEST_ROUND) if passed_at else true()
    return (line_logs.c.number == number) & func.coalesce(is_near, True)


def _first_sending(connection: Connection, scan: Scan, photo_ids: Sequence[int]) -> AnyRow | None:
    """A number that comes with other pictures, or for another time, is another log."""
    same = select(line_logs).where(
        line_logs.c.camera == scan.camera,
        line_logs.c.organisation == actor_of(connection).organisation,
        has_number(scan.number, scan.passed_at),
        line_logs.c.photo_ids.contained_by(photo_ids) & line_logs.c.photo_ids.contains(photo_ids)
        if photo_ids
        else (line_logs.c.photo_ids == []) & (line_logs.c.passed_at == scan.passed_at),
    )
    row = connection.execute(same.order_by(line_logs.c.id.desc())).first()
    if others := [
        name for name in Measures.model_fields if row and getattr(row, name) != getattr(scan, name)
    ]:
        raise Conflict(
            f"Log {scan.number} was already sent with another {' and '.join(others)}. The first stands."
        )
    return row

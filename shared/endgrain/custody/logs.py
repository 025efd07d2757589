"""Listing logs."""

from collections.abc import Iterable
from typing import TypedDict

from sqlalchemy import ARRAY, ColumnElement, Connection, Text, any_, func, literal, select

from endgrain.custody.decisions import decided_faces
from endgrain.db.tables import decisions, photos
from endgrain.domain import Stage


class LogSummary(TypedDict):
    log: str
    sightings: int
    stages: list[str]


def list_logs(connection: Connection, after: str, limit: int) -> list[LogSummary]:
    """A page of logs in the order of their ids. Pass a page's last id as `after` for the next."""
    return _summaries(connection, decisions.c.log > after, limit)


def summaries_of(connection: Connection, logs: Iterable[str]) -> list[LogSummary]:
    return _summaries(connection, decisions.c.log == any_(literal(list(logs), ARRAY(Text))))


def _summaries(
    connection: Connection, which: ColumnElement[bool], limit: int | None = None
) -> list[LogSummary]:
    rows = connection.execute(
        select(decisions.c.log, func.array_agg(photos.c.stage))
        .select_from(decided_faces.join(photos))
        .where(which)
        .group_by(decisions.c.log)
        .order_by(decisions.c.log)
        .limit(limit)
    )
    return [
        LogSummary(log=log, sightings=len(stages), stages=[stage.value for stage in Stage if stage in stages])
        for log, stages in rows
    ]

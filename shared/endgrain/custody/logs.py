"""Listing logs."""

from typing import TypedDict

from sqlalchemy import Connection, func, select

from endgrain.custody.decisions import decided_faces
from endgrain.db.tables import decisions, photos
from endgrain.domain import Stage


class LogSummary(TypedDict):
    log: str
    sightings: int
    stages: list[str]


def list_logs(connection: Connection, after: str, limit: int) -> list[LogSummary]:
    """A page of logs in the order of their ids. Pass a page's last id as `after` for the next."""
    rows = connection.execute(
        select(decisions.c.log, func.array_agg(photos.c.stage))
        .select_from(decided_faces.join(photos))
        .where(decisions.c.log > after)
        .group_by(decisions.c.log)
        .order_by(decisions.c.log)
        .limit(limit)
    )
    return [
        LogSummary(log=log, sightings=len(stages), stages=[stage.value for stage in Stage if stage in stages])
        for log, stages in rows
    ]

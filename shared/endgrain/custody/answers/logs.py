"""Listing logs."""

from collections.abc import Iterable

from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from endgrain.custody.answers.search import cards_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.decisions import decided_faces
from endgrain.db.records import log_cards
from endgrain.db.tables import decisions, photos
from endgrain.domain import Stage


class LogSummary(TypedDict):
    log: str
    sightings: int
    stages: list[str]


class GradedLog(LogSummary):
    origin_grade: OriginGrade


def list_logs(connection: Connection, after: str, limit: int) -> list[GradedLog]:
    """A page of logs in the order of their ids. Pass a page's last id as `after` for the next."""
    page = select(log_cards.c.log).where(log_cards.c.log > after).order_by(log_cards.c.log).limit(limit)
    cards = cards_of(connection, connection.scalars(page))
    return [
        GradedLog(**each, origin_grade=cards[each["log"]].origin_grade)
        for each in summaries_of(connection, cards)
    ]


def summaries_of(connection: Connection, logs: Iterable[str]) -> list[LogSummary]:
    rows = connection.execute(
        select(decisions.c.log, func.array_agg(photos.c.stage))
        .select_from(decided_faces.join(photos))
        .where(one_of(decisions.c.log, logs))
        .group_by(decisions.c.log)
        .order_by(decisions.c.log)
    )
    return [
        LogSummary(log=log, sightings=len(stages), stages=[stage.value for stage in Stage if stage in stages])
        for log, stages in rows
    ]

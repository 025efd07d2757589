"""How quickly the line gets its verdicts, and how good they are. Only recent rows are read, by an index."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ARRAY, Connection, Double, func, literal, select

from endgrain.basics.domain import Stage
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.decisions import decided_faces
from endgrain.db.custody_tables import log_cards
from endgrain.db.tables import decisions, photos

PERCENTILES = (50, 90, 99)
DELAY_WINDOW = timedelta(minutes=5)
GRADE_WINDOW = timedelta(hours=1)


class Delays(NamedTuple):
    frames: int
    seconds: dict[int, float]
    """By percentile."""


@dataclass(frozen=True)
class ReceivedLogs:
    by_grade: dict[str, int]
    newest_age_seconds: float | None


def verdict_delays(connection: Connection) -> dict[str, Delays]:
    """By camera. A frame that has no verdict yet counts with its time so far, so a stuck worker shows."""
    answered = photos.c.first_finished_at
    in_system = func.extract("epoch", func.coalesce(answered, func.now()) - photos.c.received_at)
    shares = literal([percentile / 100 for percentile in PERCENTILES], ARRAY(Double))
    percentiles = func.percentile_disc(shares).within_group(photos.c.waited_seconds + in_system)
    rows = connection.execute(
        select(photos.c.camera, func.count(), percentiles.cast(ARRAY(Double)))
        .where(photos.c.waited_seconds.is_not(None))
        .where(answered.is_(None) | (answered > func.now() - DELAY_WINDOW))
        .group_by(photos.c.camera)
    )
    return {
        camera: Delays(frames, dict(zip(PERCENTILES, seconds, strict=True)))
        for camera, frames, seconds in rows
    }


def received_logs(connection: Connection) -> ReceivedLogs:
    """Each counts once, from its first photo, so a log that lies before a camera is not news for ever."""
    since = func.now() - GRADE_WINDOW
    recent = (
        select(decisions.c.log, func.min(photos.c.received_at).label("received_at"))
        .select_from(decided_faces.join(photos))
        .where(photos.c.finished_at > since, photos.c.received_at > since)  # only the first has an index
        .where(photos.c.stage.in_([Stage.YARD, Stage.SAWMILL]), ~photos.c.is_withdrawn)
        .group_by(decisions.c.log)
        .subquery()
    )
    age = func.extract("epoch", func.now() - recent.c.received_at)
    ends = connection.execute(
        select(recent.c.log, log_cards.c.terms, age).join_from(
            recent, log_cards, log_cards.c.log == recent.c.log
        )
    ).all()
    grades = defaultdict[str, list[OriginGrade]](list)
    for log, terms, _ in ends:
        grades[_whole_log(log, terms)] += map(OriginGrade, Term.GRADE.values(terms))
    best = Counter(
        min(own, key=lambda grade: grade.rank, default=OriginGrade.NONE) for own in grades.values()
    )
    newest = min((float(age) for *_, age in ends), default=None)
    return ReceivedLogs({grade.value: best[grade] for grade in OriginGrade}, newest)


def _whole_log(end: str, terms: list[str]) -> str:
    """The same for two ends that a delivery counts as one log."""
    others = Term.OTHER_END.values(terms) or Term.OPPOSITE.values(terms)
    return end if Term.APART.values(terms) else min([end, *others])

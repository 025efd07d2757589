"""Finding logs. One term's index gives the order, so a page reads little more than it shows."""

import datetime
from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, exists, func, literal, select, tuple_

from endgrain.custody.flags import Flag
from endgrain.custody.names import face_named
from endgrain.custody.paging import PAGE, Page, page_of
from endgrain.custody.problems import NotFound
from endgrain.custody.records import Form
from endgrain.custody.sql import one_of
from endgrain.custody.terms import FLAGGED, IN_REVIEW, INHERITED, Term
from endgrain.custody.words import FlagKind, Name
from endgrain.db.database import AnyRow
from endgrain.db.records import log_cards, log_terms
from endgrain.domain import Stage
from endgrain.errors import EndgrainError

Cursor = Annotated[str, StringConstraints(pattern=r"^(\d{4}-\d\d-\d\d)?_-?\d{1,17}_L-[0-9A-Z]{8}$")]
EPOCH, MICROSECOND = datetime.datetime.fromtimestamp(0, datetime.UTC), datetime.timedelta(microseconds=1)


class LogFilter(Form):
    """A log must meet all that are given."""

    log: Name | None = None
    tag: Name | None = None
    site: Name | None = Field(None, description="The harvest site that it comes from")
    delivery: Name | None = None
    stage: Stage | None = Field(None, description="It was seen at this stage")
    since: datetime.date | None = Field(None, description="It was seen on or after this day")
    until: datetime.date | None = None
    flag: FlagKind | None = None
    flagged: bool = False
    in_review: bool = False

    def terms(self) -> list[str]:
        """The rarest first."""
        by_value = (Term.TAG, self.tag), (Term.DELIVERY, self.delivery), (Term.FLAG, self.flag)
        states = [term for term, asked in ((IN_REVIEW, self.in_review), (FLAGGED, self.flagged)) if asked]
        broad = (Term.SITE, self.site), (Term.STAGE, self.stage)
        first, last = ([term.of(value) for term, value in each if value] for each in (by_value, broad))
        return [*first, *states, *last]


class LogCard(BaseModel):
    log: str
    face: int
    """Its first sighting."""
    sightings: int
    stages: list[Stage]
    sites: list[str]
    inherited: bool
    """Its origin rests on a manager's record of its other end or its parent."""
    deliveries: list[str]
    tags: list[str]
    seen_at: datetime.datetime
    last_day: str
    in_review: bool
    flags: list[Flag]
    terms: list[str] = Field(exclude=True)

    @property
    def open_flags(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.dismissed_by is None]


def search_logs(
    connection: Connection, wanted: LogFilter, after: str | None = None, limit: int = PAGE
) -> Page[LogCard]:
    """The most recently seen first."""
    terms, is_dated = wanted.terms(), bool(wanted.since or wanted.until)
    earliest, latest = Term.DAY.of(wanted.since or ""), Term.DAY.of(wanted.until or "~")
    by_day = not terms or (is_dated and terms[0].startswith(Term.STAGE))
    own = func.unnest(log_cards.c.terms).column_valued("own").collate("C")
    conditions: list[ColumnElement[bool]] = [log_cards.c.terms.contains(terms)]
    if by_day:  # a log stands under each day that it was seen; only its last in the range counts
        conditions += [
            log_terms.c.term.between(earliest, latest),
            ~exists().where(own > log_terms.c.term, own <= latest),
        ]
    else:
        conditions += [
            log_terms.c.term == terms[0],
            *([exists().where(own.between(earliest, latest))] * is_dated),
        ]
    if wanted.log:
        conditions.append(log_terms.c.log == _current_id(connection, wanted.log))
    place = (log_terms.c.term, log_terms.c.seen_at, log_terms.c.log)
    if after:
        day, seen_at, log = _place(after)
        start = (Term.DAY.of(day), seen_at, log) if by_day else (seen_at, log)
        conditions.append(tuple_(*place[-len(start) :]) < tuple_(*map(literal, start)))
    rows = connection.execute(
        select(log_cards, log_terms.c.term)
        .join_from(log_terms, log_cards, log_cards.c.log == log_terms.c.log)
        .where(*conditions)
        .order_by(*(column.desc() for column in place))
        .limit(limit + 1)
    ).all()
    return page_of(rows, limit, _cursor, _card)


def cards_of(connection: Connection, logs: Iterable[str | None]) -> dict[str, LogCard]:
    return {
        row.log: _card(row)
        for row in connection.execute(select(log_cards).where(one_of(log_cards.c.log, logs)))
    }


def cards_under(connection: Connection, terms: Iterable[str]) -> list[LogCard]:
    """Every log with one of the terms, oldest first."""
    logs = connection.scalars(select(log_terms.c.log).where(one_of(log_terms.c.term, terms)))
    return sorted(cards_of(connection, set(logs)).values(), key=lambda card: (card.seen_at, card.log))


def count_under(connection: Connection, term: str, most: int) -> int:
    """Counting stops at `most`."""
    some = select(log_terms.c.log).where(log_terms.c.term == term).order_by(log_terms.c.seen_at).limit(most)
    return connection.execute(select(func.count()).select_from(some.subquery())).scalar_one()


def _current_id(connection: Connection, log_id: str) -> str:
    try:
        return str(face_named(connection, log_id).row.log)
    except NotFound:
        return ""


def _cursor(row: AnyRow) -> str:
    return f"{''.join(Term.DAY.values([row.term]))}_{(row.seen_at - EPOCH) // MICROSECOND}_{row.log}"


def _place(cursor: str) -> tuple[str, datetime.datetime, str]:
    try:
        day, microseconds, log = cursor.split("_")
        return day, EPOCH + int(microseconds) * MICROSECOND, log
    except (ValueError, OverflowError):
        raise EndgrainError("`after` is not the `next` of an earlier page.") from None


def _card(row: AnyRow) -> LogCard:
    return LogCard(
        log=row.log,
        face=row.face_id,
        sightings=row.sightings,
        stages=[stage for stage in Stage if Term.STAGE.of(stage) in row.terms],
        sites=Term.SITE.values(row.terms),
        inherited=INHERITED in row.terms,
        deliveries=Term.DELIVERY.values(row.terms),
        tags=Term.TAG.values(row.terms),
        seen_at=row.seen_at,
        last_day=Term.DAY.values(row.terms)[-1],
        in_review=IN_REVIEW in row.terms,
        flags=row.flags,
        terms=row.terms,
    )

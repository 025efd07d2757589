"""Finding logs. One term's index gives the order, so a page reads little more than it shows."""

import datetime
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    and_,
    exists,
    false,
    func,
    literal,
    select,
    tuple_,
)
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.basics.domain import HOST, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded
from endgrain.custody.common.naming import name_meant
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.records import Form
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import FLAGGED, IN_REVIEW, INHERITED, Term
from endgrain.custody.common.words import CheckResult, FlagKind, Name, NameKind, Note, OriginGrade
from endgrain.custody.linking.flags import WITHOUT_NAMES, Flag
from endgrain.custody.linking.grade import Reason
from endgrain.custody.linking.names import face_named
from endgrain.db.custody_tables import deliveries, log_cards, log_terms, party_cards, sites
from endgrain.db.database import AnyRow

Cursor = Annotated[str, StringConstraints(pattern=r"^([0-9-]{10})?_-?[0-9]{1,17}_L-[0-9A-Z]{8}$")]
WITHHOLDS_RIVALS = "withholds_rivals"
"""An execution option, for answers that go to an outsider. Flags then name no other claim."""
SAMPLE = 5000
"""How far to count, to learn whether a span of days or a term holds fewer logs."""
EPOCH, MICROSECOND = datetime.datetime.fromtimestamp(0, datetime.UTC), datetime.timedelta(microseconds=1)


class Naming(Form):
    def resolved(self, connection: Connection) -> Self:
        """With its names as they are stored."""
        given = {kind: name for kind in NameKind if (name := getattr(self, kind, None))}
        return self.model_copy(
            update={kind.value: name_meant(connection, kind, name) for kind, name in given.items()}
        )


class LogFilter(Naming):
    """A log must meet all that are given."""

    model_config = ConfigDict(extra="forbid")

    log: Name | None = None
    tag: Name | None = None
    site: Name | None = Field(None, description="The harvest site that it comes from")
    delivery: Name | None = None
    supplier: Note | None = Field(None, description="Of its site, or of a delivery that it is in")
    origin_grade: OriginGrade | None = None
    stage: Stage | None = Field(None, description="It was seen at this stage, and in the span of days if any")
    since: datetime.date | None = Field(None, description="It was seen on or after this day")
    until: datetime.date | None = None
    flag: FlagKind | None = None
    flagged: bool = False
    in_review: bool = False

    def terms(self) -> list[str]:
        """The rarest first."""
        by_value = (Term.TAG, self.tag), (Term.DELIVERY, self.delivery), (Term.FLAG, self.flag)
        states = [term for term, asked in ((IN_REVIEW, self.in_review), (FLAGGED, self.flagged)) if asked]
        broad = (Term.SITE, self.site), (Term.GRADE, self.origin_grade), (Term.STAGE, self.stage)
        first, last = ([term.of(value) for term, value in each if value] for each in (by_value, broad))
        return [*first, *states, *last]

    @property
    def is_dated(self) -> bool:
        return bool(self.since or self.until)

    def day_term(self, day: object) -> str:
        """A stage and a span of days must be true of one sighting."""
        return Term.SEEN.of(f"{self.stage}:{day}") if self.stage and self.is_dated else Term.DAY.of(day)

    @property
    def span(self) -> tuple[str, str]:
        return self.day_term(self.since or ""), self.day_term(self.until or "~")


class Log(BaseModel):
    """What is told of a log wherever it is shown. A list adds counts, and a log's own page the evidence."""

    log: str
    stages: list[Stage] = []
    sites: list[str] = []
    inherited: bool = False
    """Its origin rests on a manager's record of its other end or its parent."""
    origin_grade: OriginGrade = OriginGrade.NONE
    origin_reasons: list[Reason] = []
    """Why it is neither proven nor attested."""
    spot_check: CheckResult | None = None
    """What a buyer's photo of its stump showed."""
    other_end: str | None = None
    """The log id of its other end, if the receiver or a record has tied the two."""
    opposite_end: str | None = None
    """The end that lies opposite it in its pile. The two count as one log, and share no origin."""
    same_stem: list[str] = []
    """The ends of other logs that saw cuts tie to it."""
    cut_from: list[str] = []
    """The tags of those ends."""
    deliveries: list[str] = []
    tags: list[str] = []
    in_review: bool = False
    flags: list[Flag] = []


class LogCard(Log):
    face: int
    """Its first sighting."""
    sightings: int
    seen_at: datetime.datetime
    last_day: str
    terms: list[str] = Field(exclude=True)

    @property
    def open_flags(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.dismissed_by is None]


def search_logs(
    connection: Connection, wanted: LogFilter, after: str | None = None, limit: int = PAGE
) -> Page[LogCard]:
    """The most recently seen first."""
    wanted = wanted.resolved(connection)
    terms, is_dated, (earliest, latest) = wanted.terms(), wanted.is_dated, wanted.span
    in_span, start = log_terms.c.term.between(earliest, latest), _place(after) if after else None
    if not (terms and is_dated):
        by_day = not terms
    elif start:
        by_day = bool(start[0])
    else:
        by_day = _count(connection, in_span, SAMPLE) <= count_under(connection, terms[0], SAMPLE)
    own = func.unnest(log_cards.c.terms).column_valued("own").collate("C")
    of_card = [log_cards.c.terms.contains(terms), *_of_supplier(connection, wanted, log_cards.c.terms)]
    if by_day:  # a log stands under each day that it was seen; only its last in the span counts
        of_card.append(~exists().where(own > log_terms.c.term, own <= latest).correlate(log_cards, log_terms))
    elif is_dated:
        of_card.append(exists().where(own.between(earliest, latest)).correlate(log_cards))
    # As a subquery and not a join, so that Postgres walks the index and stops when the page is full.
    fits = select(and_(*of_card)).where(log_cards.c.log == log_terms.c.log).correlate(log_terms)
    query = select(log_terms).where(
        in_span if by_day else log_terms.c.term == terms[0], fits.scalar_subquery()
    )
    if wanted.log:
        query = query.where(log_terms.c.log == _current_id(connection, wanted.log))
    if start:
        place = (wanted.day_term(start[0]) if by_day else terms[0], *start[1:])
        query = query.where(tuple_(*log_terms.c) < tuple_(*map(literal, place)))
    rows = connection.execute(
        query.order_by(*(column.desc() for column in log_terms.c)).limit(limit + 1)
    ).all()
    cards = cards_of(connection, [row.log for row in rows])
    return page_of(rows, limit, _cursor, lambda row: cards[row.log])


def meeting(
    connection: Connection, wanted: LogFilter, terms: ColumnElement[Any]
) -> list[ColumnElement[bool]]:
    """The search as conditions on any array of terms."""
    logs = (
        {Term.LOG.of(each) for each in (wanted.log, _current_id(connection, wanted.log))}
        if wanted.log
        else ()
    )
    own = func.unnest(terms).column_valued("own").collate("C")
    return [
        terms.contains(wanted.terms()),
        *_of_supplier(connection, wanted, terms),
        *([terms.overlap(sorted(logs))] if logs else []),
        *([exists().where(own.between(*wanted.span)).correlate(terms.table)] if wanted.is_dated else []),
    ]


def _of_supplier(
    connection: Connection, wanted: LogFilter, terms: ColumnElement[Any]
) -> list[ColumnElement[bool]]:
    if wanted.supplier is None:
        return []
    plain, parcel = (
        folded(wanted.supplier),
        func.jsonb_path_query(sites.c.parcels, "$[*].supplier", type_=JSONB),
    )

    def named(*queries: Select[str, Any]) -> list[str]:
        return [
            name
            for query in queries
            for name, each in connection.execute(query)
            if folded(each or "") == plain
        ]

    grown = named(select(sites.c.name, supplier_of(sites)), select(sites.c.name, parcel))
    spellings = [each for each in connection.scalars(select(supplier_of(deliveries)).distinct()) if each]
    its_own = one_of(supplier_of(deliveries), [each for each in spellings if folded(each) == plain])
    sent = connection.scalars(select(deliveries.c.name).where(its_own))
    theirs = [*map(Term.SITE.of, grown), *map(Term.DELIVERY.of, sent)]
    return [terms.overlap(theirs) if theirs else false()]


def supplier_of(table: Table) -> ColumnElement[str]:
    """Of a site or a delivery: as its record says, or else its owner."""
    return func.coalesce(table.c.supplier, func.nullif(table.c.organisation, HOST))


def cards_of(connection: Connection, logs: Iterable[str | None]) -> dict[str, LogCard]:
    return {
        row.log: _card(connection, row)
        for row in connection.execute(select(log_cards).where(one_of(log_cards.c.log, logs)))
    }


def cards_shown_to(connection: Connection, organisation: str, logs: Iterable[str]) -> dict[str, LogCard]:
    """For a transaction that writes, and so is not confined to what one organisation sees."""
    if organisation == HOST:
        return cards_of(connection, logs)
    own = select(party_cards).where(
        party_cards.c.organisation == organisation, one_of(party_cards.c.log, logs)
    )
    return {row.log: _card(connection, row) for row in connection.execute(own)}


def list_logs(connection: Connection, after: str, limit: int) -> list[LogCard]:
    """A page in the order of their ids. Pass a page's last id as `after` for the next."""
    page = select(log_cards).where(log_cards.c.log > after).order_by(log_cards.c.log).limit(limit)
    return [_card(connection, row) for row in connection.execute(page)]


def cards_under(connection: Connection, terms: Iterable[str]) -> list[LogCard]:
    """Every log with one of the terms, oldest first."""
    logs = connection.scalars(select(log_terms.c.log).where(one_of(log_terms.c.term, terms)))
    return sorted(cards_of(connection, set(logs)).values(), key=lambda card: (card.seen_at, card.log))


def count_under(connection: Connection, term: str, most: int) -> int:
    """Counting stops at `most`."""
    return _count(connection, log_terms.c.term == term, most)


def _count(connection: Connection, which: ColumnElement[bool], most: int) -> int:
    some = select(log_terms.c.log).where(which).order_by(log_terms.c.term, log_terms.c.seen_at).limit(most)
    return connection.execute(select(func.count()).select_from(some.subquery())).scalar_one()


def _current_id(connection: Connection, log_id: str) -> str:
    try:
        return str(face_named(connection, log_id).row.log)
    except NotFound:
        return ""


def _cursor(row: AnyRow) -> str:
    day = row.term.rpartition(":")[2] if row.term.startswith((Term.DAY.of(""), Term.SEEN.of(""))) else ""
    return f"{day}_{(row.seen_at - EPOCH) // MICROSECOND}_{row.log}"


def _place(cursor: str) -> tuple[str, datetime.datetime, str]:
    try:
        day, microseconds, log = cursor.split("_")
        return day, EPOCH + int(microseconds) * MICROSECOND, log
    except (ValueError, OverflowError):
        raise EndgrainError("`after` is not the `next` of an earlier page.") from None


def _card(connection: Connection, row: AnyRow) -> LogCard:
    flags, withholds = (
        map(Flag.model_validate, row.flags),
        connection.get_execution_options().get(WITHHOLDS_RIVALS),
    )
    return LogCard(
        log=row.log,
        face=row.face_id,
        sightings=row.sightings,
        stages=[stage for stage in Stage if Term.STAGE.of(stage) in row.terms],
        sites=Term.SITE.values(row.terms),
        inherited=INHERITED in row.terms,
        origin_grade=min(Term.GRADE.values(row.terms), default=OriginGrade.NONE),
        origin_reasons=[reason for reason in Reason if Term.LACKS.of(reason) in row.terms],
        spot_check=min(Term.CHECK.values(row.terms), default=None),
        other_end=min(Term.OTHER_END.values(row.terms), default=None),
        opposite_end=min(Term.OPPOSITE.values(row.terms), default=None),
        same_stem=Term.SAME_STEM.values(row.terms),
        cut_from=Term.CUT_FROM.values(row.terms),
        deliveries=Term.DELIVERY.values(row.terms),
        tags=Term.TAG.values(row.terms),
        seen_at=row.seen_at,
        last_day=Term.DAY.values(row.terms)[-1],
        in_review=IN_REVIEW in row.terms,
        flags=[
            flag.without_evidence() if withholds and flag.kind in WITHOUT_NAMES else flag for flag in flags
        ],
        terms=row.terms,
    )

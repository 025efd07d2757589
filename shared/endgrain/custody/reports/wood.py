"""The wood that was delivered: each log once, with its species, its volume and the grade of its origin."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from endgrain.basics.domain import AFTER_FOREST
from endgrain.custody.answers.papers import deliveries_where, delivery_named
from endgrain.custody.answers.reconcile import Line, Reconciliation, State, reconcile
from endgrain.custody.answers.search import LogCard, LogFilter, Naming, cards_of, supplier_of
from endgrain.custody.common.paging import pages
from endgrain.custody.common.records import Declared, Delivery, SpeciesName
from endgrain.custody.common.species import known_species, species_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import BY_PAPERS, UNDELIVERED, Term
from endgrain.custody.common.words import Name, Note, OriginGrade, VolumeBasis
from endgrain.db.custody_tables import deliveries, log_cards, log_terms, sites, tagged_logs
from endgrain.db.database import AnyRow

LOADS_AT_ONCE = 50


class Scope(Naming):
    """Wood must meet all that are given."""

    model_config = ConfigDict(extra="forbid")

    delivery: Name | None = None
    supplier: Note | None = None
    site: Name | None = None
    since: datetime.date | None = Field(None, description="It was delivered on or after this day")
    until: datetime.date | None = None


@dataclass(frozen=True)
class Wood:
    """One log, or a lot that was declared without tags."""

    delivery: Delivery | None
    line: Line | None
    """None for a lot."""
    is_received: bool
    """Otherwise it is only declared, and no photo shows that it came."""
    day: datetime.date | None
    site: str | None
    """By its photos, or else by the papers."""
    supplier: str | None
    species: str | None
    scientific_name: str | None
    volume_m3: float | None
    volume_basis: VolumeBasis

    @property
    def grade(self) -> OriginGrade:
        return self.line.origin_grade if self.line else OriginGrade.NONE


def wood_in(connection: Connection, scope: Scope) -> Iterator[Wood]:
    scope, species = scope.resolved(connection), known_species(connection)
    suppliers: dict[str, str | None] = dict(
        connection.execute(select(sites.c.name, supplier_of(sites))).all()
    )
    for results in reconciled_in(connection, scope):
        records = _records(connection, [line for result in results for line in result.lines])
        yield from _named(
            (each for result in results for each in _of_load(result, records)), scope, species, suppliers
        )
    if scope.delivery is None:
        lines = _undelivered(connection)
        records = _records(connection, lines)
        yield from _named(
            (_log(None, line, None, records) for line in _once(lines)), scope, species, suppliers
        )


def reconciled_in(connection: Connection, scope: Scope) -> Iterator[list[Reconciliation]]:
    """The deliveries that may hold such wood. One without a date is dated by its photos."""
    if scope.delivery:
        yield reconcile(connection, [delivery_named(connection, scope.delivery)])
        return
    in_period = _in_period(connection, scope) if scope.since or scope.until else true()
    for loads in pages(lambda after: deliveries_where(connection, in_period, after, LOADS_AT_ONCE)):
        yield reconcile(connection, loads)


def _in_period(connection: Connection, scope: Scope) -> ColumnElement[bool]:
    """Also the undated deliveries that have received nothing, of which a statement must tell."""
    days = log_terms.c.term.between(*LogFilter(since=scope.since, until=scope.until).span)
    seen = (
        select(func.unnest(log_cards.c.terms).label("term"))
        .where(log_cards.c.log.in_(select(log_terms.c.log).where(days)))
        .subquery()
    )
    received = connection.scalars(
        select(seen.c.term).where(seen.c.term.startswith(Term.RECEIVED.of(""))).distinct()
    )
    has_received = exists().where(log_terms.c.term == Term.RECEIVED.of("") + deliveries.c.name)
    is_seen = one_of(deliveries.c.name, Term.RECEIVED.values(received))
    by_papers = deliveries.c.date.between(scope.since or datetime.date.min, scope.until or datetime.date.max)
    may_be_late = deliveries.c.stated_at.is_not(None) & is_seen
    return by_papers | may_be_late | (deliveries.c.date.is_(None) & (is_seen | ~has_received))


def _named(
    found: Iterable[Wood],
    scope: Scope,
    species: Mapping[str, SpeciesName],
    suppliers: Mapping[str, str | None],
) -> Iterator[Wood]:
    for wood in found:
        common, scientific = species_of(wood.species, species) if wood.species else (None, None)
        supplier = wood.supplier or suppliers.get(wood.site or "")
        is_in_period = not (scope.since or scope.until) or (
            wood.day is not None and (scope.since or wood.day) <= wood.day <= (scope.until or wood.day)
        )
        if is_in_period and scope.site in (None, wood.site) and scope.supplier in (None, supplier):
            yield replace(wood, supplier=supplier, species=common, scientific_name=scientific)


def _undelivered(connection: Connection) -> list[Line]:
    logs = connection.scalars(select(log_terms.c.log).where(log_terms.c.term == UNDELIVERED))
    cards = cards_of(connection, logs)
    return [Line(state=State.EXTRA, declared=None, log=cards[log]) for log in sorted(cards)]


def _records(connection: Connection, lines: Sequence[Line]) -> dict[str, AnyRow]:
    tags = {tag for line in lines for tag in _tags(line)}
    piece = tagged_logs.alias("piece")
    is_cut = exists().where(piece.c.parent == tagged_logs.c.tag).label("is_cut")
    rows = connection.execute(select(tagged_logs, is_cut).where(one_of(tagged_logs.c.tag, tags)))
    return {row.tag: row for row in rows}


def _tags(line: Line) -> list[str]:
    return [*filter(None, [line.declared]), *Term.END.values(line.log.terms if line.log else ())]


def _once(lines: Sequence[Line]) -> Iterator[Line]:
    """An unlisted log has a line for each of the two ends that its record pairs. The weaker speaks for it."""
    waiting: dict[tuple[str, ...], Line] = {}
    for line in lines:
        tags = () if line.declared else tuple(_tags(line))
        if not tags:
            yield line
        elif (other := waiting.pop(tags, None)) and not any(
            each.log and each.log.is_paired for each in (line, other)
        ):
            yield from (other, line)
        elif other:
            yield max(line, other, key=lambda each: list(OriginGrade).index(each.origin_grade))
        else:
            waiting[tags] = line
    yield from waiting.values()


def _of_load(result: Reconciliation, records: Mapping[str, AnyRow]) -> Iterator[Wood]:
    load = result.delivery
    declared = {each.tag: each for each in load.declared or ()}
    missing = {line.declared: line for line in result.lines if line.state is State.MISSING}
    received = []
    for line in _once([line for line in result.lines if line.state is not State.MISSING]):
        name = line.declared
        if (
            name is None
            and line.log
            and (line.origin_grade is OriginGrade.NONE or BY_PAPERS in line.log.terms)
        ):
            # Its tag proves nothing of its origin, but says which of the declared logs it is meant to be.
            name = next((tag for tag in line.log.tags if missing.pop(tag, None)), None)
        received.append(_log(load, line, declared.get(name or ""), records))
    came = [
        time
        for line in result.lines
        if line.state is not State.MISSING and line.log and (time := line.log.received_at)
    ]
    seen_on = min((wood.day for wood in received if wood.day), default=None)
    is_late = bool(came and load.stated_at and load.stated_at > min(came))
    day = (seen_on if is_late else None) or load.date or seen_on
    yield from (replace(wood, day=day) for wood in received)
    for name, line in missing.items():
        yield replace(_log(load, line, declared.get(name or ""), records), day=day)
    yield from _lots(load, day, received)


def _lots(load: Delivery, day: datetime.date | None, received: Sequence[Wood]) -> Iterator[Wood]:
    """Without the volume that the load's unlisted logs already count for."""
    whole = sum(lot.volume_m3 or 0 for lot in load.lots or ())
    counted = sum(
        wood.volume_m3 or 0 for wood in received if wood.line and not (load.declared and wood.line.declared)
    )
    share = max(0, 1 - counted / whole) if whole else 1
    for lot in load.lots or ():
        volume, site = lot.volume_m3 and lot.volume_m3 * share, lot.site or load.site
        yield Wood(
            load,
            None,
            bool(received),
            day,
            site,
            load.supplier,
            lot.species,
            None,
            volume,
            VolumeBasis.DECLARED,
        )


def _log(load: Delivery | None, line: Line, papers: Declared | None, records: Mapping[str, AnyRow]) -> Wood:
    """A measured volume goes before a declared one. A stem's is not that of a log which was cut from it."""
    card = line.log if line.state is not State.MISSING else None
    came, of_papers = card.received_at if card else None, load.stated_at if load else None

    def turn(stated_at: datetime.datetime | None) -> float:
        """What a supplier states after the receipt may fill a gap, and never replaces a figure."""
        return stated_at.timestamp() if stated_at and came and stated_at > came else 0

    own = [records[tag] for tag in _tags(line) if tag in records]
    if load and not papers and any(lot.volume_m3 for lot in load.lots or ()):
        own = [row for row in own if turn(row.stated_at) <= turn(of_papers)]
    volumes = [(turn(of_papers), VolumeBasis.DECLARED, papers.volume_m3)] if papers else []
    volumes += [
        (turn(row.stated_at), VolumeBasis(row.volume_basis or "declared"), row.volume_m3)
        for row in own
        if not row.is_cut
    ]
    _, basis, volume = min(
        (each for each in volumes if each[2] is not None),
        key=lambda each: (each[0], each[1] is not VolumeBasis.MEASURED),
        default=(0, VolumeBasis.DECLARED, None),
    )
    named = [(turn(of_papers), papers.species)] if papers else []
    named += [(turn(row.stated_at), row.species) for row in own]
    _, species = min((each for each in named if each[1]), key=lambda each: each[0], default=(0, None))
    site = next(
        filter(
            None,
            (*(card.sites if card else ()), papers.site if papers else None, load.site if load else None),
        ),
        None,
    )
    day = _day_of_receipt(card) if card else None
    return Wood(
        load, line, card is not None, day, site, load.supplier if load else None, species, None, volume, basis
    )


def _day_of_receipt(card: LogCard) -> datetime.date | None:
    seen = (each.split(":") for each in Term.SEEN.values(card.terms))
    return min(
        (datetime.date.fromisoformat(day) for stage, day in seen if stage in AFTER_FOREST), default=None
    )

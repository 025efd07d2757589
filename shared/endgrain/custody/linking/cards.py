"""Storing each log's cards, in the transaction that changes its faces."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ARRAY, Connection, Table, Text, any_, bindparam, cast, delete, exists, select, update
from sqlalchemy.dialects.postgresql import JSONB, insert

from endgrain.custody.common.terms import NOT_INDEXED, Term
from endgrain.custody.common.words import NameKind
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.custody.linking.card_terms import Card, hosts_card
from endgrain.custody.linking.facts import Fact, Facts, number_key
from endgrain.custody.linking.gathering import facts_of
from endgrain.custody.linking.sharing import shares_of
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.custody.linking.standing import standing_of
from endgrain.db.custody_tables import (
    deliveries,
    log_cards,
    log_reads,
    log_terms,
    names,
    party_cards,
    party_faces,
    party_terms,
    sites,
)
from endgrain.db.locks import unless_locked

Rows = dict[Table, list[dict[str, Any]]]
ANSWERS = (log_cards, log_terms, party_cards, party_terms, party_faces)
_REMOVAL = select(1).add_cte(
    *(
        delete(table).where(table.c.log == any_(bindparam("logs"))).cte(f"from_{table.name}")
        for table in (*ANSWERS, log_reads)
    )
)
_ADD = {table: insert(table) for table in (*ANSWERS, log_reads)}
_READERS = select(log_reads.c.log).where(log_reads.c.fact == any_(bindparam("facts", type_=ARRAY(Text))))
_WAITING_FOR_TAGS = (
    select(log_reads.c.log)
    .join(deliveries, log_reads.c.fact == Fact.LOAD.of("") + deliveries.c.name)
    .where(
        deliveries.c.declared.op("@>")(
            any_(cast(bindparam("lines", type_=ARRAY(JSONB, dimensions=1)), ARRAY(JSONB)))
        )
    )
)


def rewrite_cards(connection: Connection, face_ids: Collection[int]) -> None:
    """`face_ids` holds whole logs, as they were and as they are. The caller holds `Lock.GROUPING`."""
    sightings, by_log = sightings_of(connection, face_ids), defaultdict(list)
    for seen in sightings:
        if seen.row.log is not None:
            by_log[seen.row.log].append(seen)
    former = {seen.row.own_log for seen in sightings}
    facts = _rewrite(connection, by_log, former)
    # A log reads other logs' sightings, and never their cards, so the change spreads no further than this.
    if readers := _readers(connection, former, facts) - former:
        _rewrite(connection, sightings_by_log(connection, readers), readers)


def rows_of(facts: Mapping[str, Facts]) -> Rows:
    """All that is stored of these logs."""
    rows: Rows = defaultdict(list)
    for log, own in facts.items():
        standing = standing_of(own)
        _add(rows, log_cards, log_terms, {"log": log}, hosts_card(own, standing))
        for party, share in shares_of(own, standing):
            key = {"organisation": party, "log": log}
            _add(rows, party_cards, party_terms, key, share)
            rows[party_faces] += [
                {**key, "face_id": seen.row.face, "photo_id": seen.row.photo_id}
                for seen in share.sightings
                if seen.row.organisation != party
            ]
        rows[log_reads] += [{"log": log, "fact": fact, "version": each} for fact, each in own.reads.items()]
    return rows


def add_view(connection: Connection, log: str, face_id: int) -> bool:
    """Counts one more view of a log, at a cost that does not grow with its views.

    Its standing is worked out from the few views that stand for all. If the new one would change more than
    the counts, nothing is stored and False is returned.
    """
    stored = {
        (table, row.get("organisation")): row
        for table in (log_cards, party_cards)
        for row in connection.execute(select(table).where(table.c.log == log)).mappings()
    }
    views = sightings_of(connection, [*(stored[log_cards, None]["views"] or ()), face_id])
    rows = rows_of(facts_of(connection, {log: views}, on_their_own=True))
    cards = {
        (table, row.get("organisation")): row for table in (log_cards, party_cards) for row in rows[table]
    }
    if cards.keys() != stored.keys() or any(
        card[name] != stored[key][name]
        for key, card in cards.items()
        for name in ("face_id", "terms", "flags")
    ):
        return False
    shared = [row for row in rows[party_faces] if row["face_id"] == face_id]
    sender = next(seen.row.organisation for seen in views if seen.row.face == face_id)
    for (table, party), card in cards.items():
        if party in (None, sender, *(row["organisation"] for row in shared)):
            counted = {"sightings": table.c.sightings + 1, "seen_at": card["seen_at"], "views": card["views"]}
            postings = log_terms if table is log_cards else party_terms
            for each, values in ((table, counted), (postings, {"seen_at": card["seen_at"]})):
                its_own = [each.c.organisation == party] if party else []
                connection.execute(update(each).where(each.c.log == log, *its_own).values(values))
    if shared:
        connection.execute(_ADD[party_faces], shared)
    return True


def _rewrite(
    connection: Connection, by_log: Mapping[str, Sequence[Seen]], former: Iterable[str]
) -> list[Facts]:
    connection.execute(_REMOVAL, {"logs": [*by_log, *former]})
    if not by_log:
        return []
    facts = facts_of(connection, by_log)
    rows = rows_of(facts)
    for table, own in rows.items():
        if own:
            connection.execute(_ADD[table], own)
    _register(connection, facts.values(), {term for row in rows[log_cards] for term in row["terms"]})
    return list(facts.values())


def _readers(connection: Connection, logs: Iterable[str], changed: Collection[Facts]) -> set[str]:
    """The logs that have read one of these logs, or have looked in vain for what these now are."""
    felled = [each for each in changed if each.forest]
    loads = {seen.delivery for each in felled for seen in each.sightings if seen.delivery}
    ends = {tag for each in changed for tag in each.ends}
    wanted = [*map(Fact.LOG.of, logs), *map(Fact.END.of, ends), *map(Fact.LOAD.of, loads)]
    wanted += [Fact.NUMBER.of(key) for each in changed for key in map(number_key, each.later) if key]
    lines = [[{"tag": tag}] for each in felled for tag in each.ends]
    query = _READERS.union(_WAITING_FOR_TAGS) if lines else _READERS
    return set(connection.scalars(query, {"facts": wanted, "lines": lines}))


def _add(rows: Rows, cards: Table, postings: Table, key: Mapping[str, str], card: Card) -> None:
    terms, seen_at = sorted(card.terms), max(seen.moment for seen in card.sightings)
    rows[cards].append(
        {
            **key,
            "face_id": card.sightings[0].row.face,
            "sightings": len(card.sightings),
            "seen_at": seen_at,
            "terms": terms,
            "flags": [flag.stored() for flag in card.flags],
            "views": sorted(set(_views(card.sightings))),
        }
    )
    rows[postings] += [
        {**key, "term": term, "seen_at": seen_at} for term in terms if not term.startswith(NOT_INDEXED)
    ]


def _views(sightings: Sequence[Seen]) -> Iterator[int]:
    """Of the spare views that say the same on one day, the first and the last stand for all."""
    alike = defaultdict(list)
    for seen in sightings:
        row, place = seen.row, seen.stage.is_at_origin and (seen.position, seen.own_position)
        claims = (
            seen.stage,
            seen.sites,
            seen.tags,
            row.site,
            row.delivery,
            row.log_number,
            row.line_log_id,
            row.sender,
            row.verdict,
            place,
        )
        alike[row.spare_of or -row.face, seen.moment.date(), claims].append(row.face)
    return (face for faces in alike.values() for face in (faces[0], faces[-1]))


def _register(connection: Connection, facts: Collection[Facts], terms: Collection[str]) -> None:
    """An empty record for each site or delivery that is named before it is described.

    One that an import is adding is left to it, or the line would wait for that import.
    """
    known = next(iter(facts))
    for table, term, find in ((sites, Term.SITE, known.site), (deliveries, Term.DELIVERY, known.delivery)):
        for name in term.values(terms):
            if find(name) is None:
                act_as_endgrain(connection)
                unless_locked(connection, insert(table).values(name=name).on_conflict_do_nothing())


def faces_lacking_records(connection: Connection) -> list[int]:
    """For each site or delivery that a log names and that has no record, a face of such a log."""
    found: list[int] = []
    for kind, table, term in (
        (NameKind.SITE, sites, Term.SITE),
        (NameKind.DELIVERY, deliveries, Term.DELIVERY),
    ):
        naming = select(log_cards.c.face_id).join(log_terms, log_terms.c.log == log_cards.c.log)
        face = naming.where(log_terms.c.term == term.of("") + names.c.name).limit(1).scalar_subquery()
        lacking = select(face).where(names.c.kind == kind, ~exists().where(table.c.name == names.c.name))
        found += filter(None, connection.scalars(lacking))
    return found

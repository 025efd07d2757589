"""Each log's card: its flags and search terms, rewritten in the transaction that changes them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, Table, any_, bindparam, delete, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.custody.common.terms import Term
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.custody.linking.facts import facts_of
from endgrain.custody.linking.rulings import rulings_on
from endgrain.custody.linking.sharing import shares_of
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.custody.linking.summary import Summary, summary_of
from endgrain.custody.linking.tag_ties import forest_tags, recorded_ends, recorded_tags, with_descendants
from endgrain.db.custody_tables import (
    deliveries,
    log_cards,
    log_terms,
    party_cards,
    party_faces,
    party_terms,
    sites,
)

Rows = dict[Table, list[dict[str, object]]]

TABLES = (log_cards, log_terms, party_cards, party_terms, party_faces)
_REMOVAL = select(1).add_cte(
    *(
        delete(table).where(table.c.log == any_(bindparam("logs"))).cte(f"from_{table.name}")
        for table in TABLES
    )
)
_ADD = {table: insert(table) for table in TABLES}


def rewrite_cards(connection: Connection, face_ids: Collection[int]) -> None:
    """`face_ids` holds whole logs, as they were and as they are. The caller holds `Lock.GROUPING`."""
    sightings = sightings_of(connection, face_ids)
    by_log: dict[str, list[Seen]] = {}
    for seen in sightings:
        if seen.row.log is not None:
            by_log.setdefault(seen.row.log, []).append(seen)
    recorded = recorded_tags(connection, face_ids)
    if tags := forest_tags(sightings).union(
        *recorded.values()
    ):  # their other ends and pieces inherit an origin from them
        tied = recorded_ends(connection, with_descendants(connection, tags)) - set(face_ids)
        if tied:
            logs = {seen.row.log for seen in sightings_of(connection, tied)}
            by_log |= sightings_by_log(connection, logs)
            recorded = recorded_tags(connection, [seen.row.face for each in by_log.values() for seen in each])
    connection.execute(_REMOVAL, {"logs": [*by_log, *(seen.row.own_log for seen in sightings)]})
    if by_log:
        _write(connection, by_log, recorded)


def _write(connection: Connection, by_log: dict[str, list[Seen]], recorded: dict[int, set[str]]) -> None:
    rulings = rulings_on(connection, [seen.row.face for each in by_log.values() for seen in each])
    rows: Rows = defaultdict(list)
    terms = set()
    for log, facts in facts_of(connection, by_log, rulings, recorded).items():
        whole = summary_of(facts, rulings)
        terms |= whole.terms
        _add(rows, log_cards, log_terms, {"log": log}, whole)
        for party, share in shares_of(facts, whole):
            key = {"organisation": party, "log": log}
            _add(rows, party_cards, party_terms, key, share)
            rows[party_faces] += [
                {**key, "face_id": seen.row.face, "photo_id": seen.row.photo_id}
                for seen in share.sightings
                if seen.row.organisation != party
            ]
    for table, own in rows.items():
        if own:
            connection.execute(_ADD[table], own)
    _register(connection, sites, Term.SITE.values(terms), facts.papers.sites)
    _register(connection, deliveries, Term.DELIVERY.values(terms), facts.papers.deliveries)


def _add(rows: Rows, cards: Table, postings: Table, key: Mapping[str, str], summary: Summary) -> None:
    terms, seen_at = sorted(summary.terms), max(seen.moment for seen in summary.sightings)
    rows[cards].append(
        {
            **key,
            "face_id": summary.sightings[0].row.face,
            "sightings": len(summary.sightings),
            "seen_at": seen_at,
            "terms": terms,
            "flags": [flag.model_dump(mode="json") for flag in summary.flags],
        }
    )
    rows[postings] += [
        {**key, "term": term, "seen_at": seen_at} for term in terms if not term.startswith(Term.LACKS)
    ]


def _register(connection: Connection, table: Table, named: Iterable[str], known: Collection[str]) -> None:
    """An empty record for each site or delivery that is named before it is described."""
    if new := sorted(name for name in named if name not in known):
        act_as_endgrain(connection)
        connection.execute(insert(table).on_conflict_do_nothing(), [{"name": name} for name in new])

"""Each log's card: its flags and search terms, rewritten in the transaction that changes them."""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, Table, any_, bindparam, delete, func, insert, select
from sqlalchemy.dialects.postgresql import insert as upsert

from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import FLAGGED, IN_REVIEW, INHERITED, UNDELIVERED, Term
from endgrain.custody.linking.facts import facts_of
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.flags import Facts, Flag, flags_of
from endgrain.custody.linking.grade import Position, grade_of
from endgrain.custody.linking.kin import forest_tags, recorded_ends, recorded_tags, with_descendants
from endgrain.custody.linking.rulings import Rulings, rulings_on
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.records import deliveries, log_cards, log_terms, own_positions, sites
from endgrain.domain import COPY, Stage, Verdict

_REMOVALS = [delete(table).where(table.c.log == any_(bindparam("logs"))) for table in (log_cards, log_terms)]
_ADD_CARDS, _ADD_TERMS = insert(log_cards), insert(log_terms)
_OWN_POSITIONS = select(own_positions).where(among(own_positions.c.photo_id, IDS), own_positions.c.is_read)


def rewrite_cards(connection: Connection, face_ids: Collection[int]) -> None:
    """`face_ids` holds whole logs, as they were and as they are. The caller holds `Lock.GROUPING`."""
    sightings = sightings_of(connection, face_ids)
    by_log: dict[str, list[Seen]] = {}
    for seen in sightings:
        if seen.row.log is not None:
            by_log.setdefault(seen.row.log, []).append(seen)
    recorded = recorded_tags(connection, face_ids)
    if tags := forest_tags(sightings).union(*recorded.values()):  # their kin inherit an origin from them
        kin = recorded_ends(connection, with_descendants(connection, tags)) - set(face_ids)
        if kin:
            logs = {seen.row.log for seen in sightings_of(connection, kin)}
            by_log |= sightings_by_log(connection, logs)
            recorded = recorded_tags(connection, [seen.row.face for each in by_log.values() for seen in each])
    for removal in _REMOVALS:
        connection.execute(removal, {"logs": [*by_log, *(seen.row.own_log for seen in sightings)]})
    if by_log:
        _write(connection, by_log, recorded)


def _write(connection: Connection, by_log: dict[str, list[Seen]], recorded: dict[int, set[str]]) -> None:
    rulings = rulings_on(connection, [seen.row.face for each in by_log.values() for seen in each])
    cards, postings, all_terms = [], [], set()
    positions = _own_positions(connection, [seen for each in by_log.values() for seen in each])
    for log, facts in facts_of(connection, by_log, rulings, recorded).items():
        flags = [_with_dismissal(flag, rulings) for flag in flags_of(facts)]
        ends = forest_tags(facts.sightings).union(
            *(recorded.get(seen.row.face, ()) for seen in facts.sightings)
        )
        graded = grade_of(facts, flags, _matches(connection, facts, rulings), positions)
        grading = [Term.GRADE.of(graded.grade), *map(Term.LACKS.of, graded.reasons)]
        terms = sorted({*_terms(facts, flags, ends), *grading})
        seen_at = max(seen.moment for seen in facts.sightings)
        cards.append(
            {
                "log": log,
                "face_id": facts.sightings[0].row.face,
                "sightings": len(facts.sightings),
                "seen_at": seen_at,
                "terms": terms,
                "flags": [flag.model_dump(mode="json") for flag in flags],
            }
        )
        postings += [
            {"term": term, "seen_at": seen_at, "log": log}
            for term in terms
            if not term.startswith(Term.LACKS)
        ]
        all_terms.update(terms)
    connection.execute(_ADD_CARDS, cards)
    connection.execute(_ADD_TERMS, postings)
    register_names(connection, sites, Term.SITE.values(all_terms))
    register_names(connection, deliveries, Term.DELIVERY.values(all_terms))


def _own_positions(connection: Connection, sightings: Collection[Seen]) -> dict[int, Position | None]:
    placed = {seen.row.photo_id for seen in sightings if seen.in_forest and seen.row.latitude is not None}
    rows = with_ids(connection, _OWN_POSITIONS, placed) if placed else ()
    return {row.photo_id: None if row.latitude is None else (row.latitude, row.longitude) for row in rows}


def _matches(connection: Connection, facts: Facts, rulings: Rulings) -> set[tuple[int, int]] | None:
    """The pairs of a log's faces that photos link. They are asked for only if a person has linked any."""
    own = {seen.row.face for seen in facts.sightings}
    if not any(own.intersection(pair) for pair in rulings.confirmed):
        return None
    rows = [
        row
        for row in touching(connection, own)
        if row.in_force and row.verdict == Verdict.MATCH and not row.measures.get(COPY)
    ]
    return {pair for row in rows if own.issuperset(pair := (row.first_face_id, row.second_face_id))}


def register_names(connection: Connection, table: Table, names: Collection[str]) -> None:
    """An empty record for each site or delivery that is named before it is described."""
    if names and (
        new := set(names) - set(connection.scalars(select(table.c.name).where(one_of(table.c.name, names))))
    ):
        author = func.coalesce(func.nullif(func.current_setting("endgrain.who", True), ""), "endgrain")
        connection.execute(select(func.set_config("endgrain.who", author, True)))
        connection.execute(upsert(table).on_conflict_do_nothing(), [{"name": name} for name in sorted(new)])


def _with_dismissal(flag: Flag, rulings: Rulings) -> Flag:
    dismissals = [row.id for row in rulings.rows if (row.flag, row.face_id) == (flag.kind, flag.face)]
    return flag.model_copy(update={"dismissed_by": max(dismissals, default=None)})


def _terms(facts: Facts, flags: Collection[Flag], ends: set[str]) -> Iterator[str]:
    for seen in facts.sightings:
        yield from (Term.STAGE.of(seen.stage), Term.DAY.of(seen.moment.date()))
        yield Term.SEEN.of(f"{seen.stage}:{seen.moment.date()}")
        yield from map(Term.TAG.of, seen.tags)
        if delivery := seen.row.delivery:
            yield from (
                Term.DELIVERY.of(delivery),
                (Term.LOADED if seen.in_forest else Term.RECEIVED).of(delivery),
            )
        if seen.row.verdict == Verdict.REVIEW:
            yield IN_REVIEW
    yield from (Term.SITE.of(site) for seen in (*facts.sightings, *facts.inherited) for site in seen.sites)
    yield from (term.of(tag) for tag in ends for term in (Term.TAG, Term.END))
    later = [seen for seen in facts.sightings if not seen.in_forest]
    if any(seen.stage is not Stage.DISC for seen in later) and not any(seen.row.delivery for seen in later):
        yield UNDELIVERED
    if facts.inherited:
        yield INHERITED
    for flag in flags:
        if flag.dismissed_by is None:
            yield from (FLAGGED, Term.FLAG.of(flag.kind))

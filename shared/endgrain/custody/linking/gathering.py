"""Gathering some logs' facts, in a few queries for all of them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from sqlalchemy import Connection, case, select

from endgrain.basics.domain import COPY, Relation, Verdict
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.findings import WeighedFinding, touching
from endgrain.custody.linking.ledger import Ledger
from endgrain.custody.linking.rulings import rulings_on
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.custody.linking.tag_ties import recorded_tags
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.tables import faces, photos
from endgrain.matching.links import Pair
from endgrain.matching.policy import FACING, objection

_twin, _twin_photo = faces.alias("twin"), photos.alias("twin_photo")
_we_copy, _they_copy = photos.c.suspect_of == _twin_photo.c.id, _twin_photo.c.suspect_of == photos.c.id
_SAME_FILES = (
    select(faces.c.id, _twin.c.id, _we_copy)
    .join_from(faces, photos, photos.c.id == faces.c.photo_id)
    .join(
        _twin_photo,
        (_twin_photo.c.sha256 == photos.c.sha256) | (_twin_photo.c.erased_sha256 == photos.c.erased_sha256),
    )
    .join(_twin, (_twin.c.photo_id == _twin_photo.c.id) & (_twin.c.number == faces.c.number))
    .where(
        among(faces.c.id, IDS),
        case((_we_copy, _twin.c.searched_version), (_they_copy, faces.c.searched_version)).is_not(None),
    )
)


def same_files(connection: Connection, face_ids: Collection[int]) -> set[Pair]:
    """Pairs with one of these faces: a searched face, and its twin in the file as sent for a later stage."""
    rows = with_ids(connection, _SAME_FILES, face_ids)
    return {(theirs, ours) if is_copy else (ours, theirs) for ours, theirs, is_copy in rows}


def facts_of(
    connection: Connection, by_log: Mapping[str, Sequence[Seen]], on_their_own: bool = False
) -> dict[str, Facts]:
    """`on_their_own` leaves out the findings that lead to other faces."""
    known = {seen.row.face: seen for sightings in by_log.values() for seen in sightings}
    rulings, recorded = rulings_on(connection, known), recorded_tags(connection, known)
    found = [row for row in touching(connection, known, on_their_own) if row.verdict == Verdict.MATCH]
    twins = same_files(connection, known)
    pairs = {(row.first_face_id, row.second_face_id) for row in found} | twins
    if others := {face for pair in pairs for face in pair} - known.keys():
        known |= {seen.row.face: seen for seen in sightings_of(connection, others)}
    partners: dict[int, list[tuple[Seen, WeighedFinding]]] = defaultdict(list)
    for row in found:
        for face, other in ((row.first_face_id, row.second_face_id), (row.second_face_id, row.first_face_id)):
            if other in known and (row.in_force or known[other].row.is_withdrawn):
                partners[face].append((known[other], row))
    twins = {pair for pair in twins if known.keys() >= set(pair)}
    ledger = Ledger(connection, known.values(), {tag for tags in recorded.values() for tag in tags})
    facts: dict[str, Facts] = {}

    @cache
    def of_log(log: str) -> Facts | None:
        if log in facts or not (found := sightings_by_log(connection, [log])):
            return facts.get(log)
        return facts_of(connection, found)[log]

    for log, sightings in by_log.items():
        own = {seen.row.face for seen in sightings}
        links = [(seen, other, row) for seen in sightings for other, row in partners[seen.row.face]]
        facing = [
            (seen, other)
            for seen, other, row in links
            if _is_saw_cut(seen, other, row) and other.row.log not in (None, log)
            if not rulings.hold_apart(own, [other.row.face])
        ]
        alike = {other.row.face for seen, other, row in links if not _is_saw_cut(seen, other, row)} | {
            face for pair in twins if own.intersection(pair) for face in pair
        }
        around = [known[face] for face in sorted(alike - own) if not rulings.hold_apart(own, [face])]
        copies = {(other.row.face, seen.row.face) for seen, other, row in links if row.measures.get(COPY)}
        copies |= {pair for pair in twins if pair[1] in own}
        facts[log] = Facts(
            sightings,
            [seen for seen in around if seen.row.log],
            facing,
            [
                (seen, other)
                for seen, other, row in links
                if seen.is_stump and other in around and other.row.log and _is_evidence(seen, other, row)
            ],
            [seen for seen in around if seen.row.is_withdrawn],
            [(known[first], known[second]) for first, second in sorted(copies)],
            {
                (seen.row.face, other.row.face)
                for seen, other, row in links
                if other.row.face in own and _is_evidence(seen, other, row)
            },
            [row for row in rulings.rows if own.intersection((row.face_id, row.joined_to))],
            {tag for face in own for tag in recorded.get(face, ())},
            ledger,
            of_log,
        )
    return facts


def _is_saw_cut(first: Seen, second: Seen, finding: WeighedFinding) -> bool:
    """Mirror images of which neither is a disc, a stump or a flipped copy."""
    is_facing = objection(Relation(finding.relation), False, (first.stage, second.stage)) == FACING
    return is_facing and not (finding.measures.get(COPY) or first.is_stump or second.is_stump)


def _is_evidence(first: Seen, second: Seen, finding: WeighedFinding) -> bool:
    """A person may link a copy, or a stump that is no mirror image. Photos have not linked those."""
    is_copy = bool(finding.measures.get(COPY))
    if objection(Relation(finding.relation), is_copy, (first.stage, second.stage)) is None:
        return True
    return not (is_copy or first.is_stump or second.is_stump)

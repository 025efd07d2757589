"""Gathering what the flags of some logs depend on, in a few queries for all of them."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, case, select

from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.flags import Facts
from endgrain.custody.linking.kin import inherited_origin
from endgrain.custody.linking.rulings import Rulings
from endgrain.custody.linking.sightings import Seen, sightings_of
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.records import sites
from endgrain.db.tables import faces, photos
from endgrain.domain import COPY, Verdict
from endgrain.matching.links import Pair

_twin, _twin_photo = faces.alias("twin"), photos.alias("twin_photo")
_we_copy, _they_copy = photos.c.suspect_of == _twin_photo.c.id, _twin_photo.c.suspect_of == photos.c.id
_SAME_FILES = (
    select(faces.c.id, _twin.c.id, _we_copy)
    .join_from(faces, photos, photos.c.id == faces.c.photo_id)
    .join(_twin_photo, _twin_photo.c.sha256 == photos.c.sha256)
    .join(_twin, (_twin.c.photo_id == _twin_photo.c.id) & (_twin.c.number == faces.c.number))
    .where(
        among(faces.c.id, IDS),
        case((_we_copy, _twin.c.searched_version), (_they_copy, faces.c.searched_version)).is_not(None),
    )
)


def facts_of(
    connection: Connection,
    by_log: Mapping[str, Sequence[Seen]],
    rulings: Rulings,
    recorded: Mapping[int, set[str]],
) -> dict[str, Facts]:
    known = {seen.row.face: seen for sightings in by_log.values() for seen in sightings}
    matches = [row for row in touching(connection, known) if row.in_force and row.verdict == Verdict.MATCH]
    copies = same_files(connection, known)
    pairs = {(row.first_face_id, row.second_face_id) for row in matches} | copies
    if others := {face for pair in pairs for face in pair} - known.keys():
        known |= {seen.row.face: seen for seen in sightings_of(connection, others)}
    edited = [(row.first_face_id, row.second_face_id) for row in matches if row.measures.get(COPY)]
    copies |= {(a, b) if known[a].stage.order <= known[b].stage.order else (b, a) for a, b in edited}
    names = {site for seen in known.values() for site in seen.sites}
    rows = connection.execute(select(sites).where(one_of(sites.c.name, names))) if names else ()
    plots = {row.name: row for row in rows}
    facts = {}
    for log, sightings in by_log.items():
        own = {seen.row.face for seen in sightings}
        alike = {face for pair in pairs if own.intersection(pair) for face in pair} - own
        tags = {tag for face in own for tag in recorded.get(face, ())}
        facts[log] = Facts(
            sightings,
            [known[face] for face in sorted(alike) if not rulings.hold_apart(own, [face])],
            [(known[original], known[copy]) for original, copy in sorted(copies) if copy in own],
            () if sightings[0].in_forest else inherited_origin(connection, tags),
            plots,
        )
    return facts


def same_files(connection: Connection, face_ids: Collection[int]) -> set[Pair]:
    """Pairs with one of these faces: a searched face, and its twin in the file as sent for another stage."""
    rows = with_ids(connection, _SAME_FILES, face_ids)
    return {(theirs, ours) if is_copy else (ours, theirs) for ours, theirs, is_copy in rows}

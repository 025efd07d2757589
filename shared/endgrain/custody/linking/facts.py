"""What the flags and the grade of some logs depend on, gathered in a few queries for all of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection, case, func, select

from endgrain.basics.domain import COPY, HOST, Verdict
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.species import known_species
from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.leaf_evidence import LeafEvidence
from endgrain.custody.linking.rulings import Rulings
from endgrain.custody.linking.sightings import Seen, sightings_of
from endgrain.custody.linking.tag_ties import forest_tags, inherited_origin
from endgrain.db.custody_tables import deliveries, sites, tagged_logs
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.rows import RouteRow, SiteRow, TaggedRow
from endgrain.db.tables import faces, photos
from endgrain.matching.links import Pair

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
_piece = tagged_logs.alias("piece")
_TAGGED = select(
    tagged_logs,
    select(func.sum(_piece.c.volume_m3)).where(_piece.c.parent == tagged_logs.c.tag).label("pieces_m3"),
)


class CutRecord(TaggedRow, Protocol):
    pieces_m3: float | None
    """Of all that was cut from it."""


@dataclass(frozen=True)
class Papers:
    """The records that some logs' photos name. One may be lacking."""

    sites: Mapping[str, SiteRow]
    deliveries: Mapping[str, RouteRow]
    tagged: Mapping[str, CutRecord]
    """With all that they were cut from."""
    species: Mapping[str, SpeciesName]
    owners: Owners

    def is_receipt(self, seen: Seen) -> bool:
        """Only its receiver attests that a delivery came. Its sender's photo says that the log was loaded."""
        delivery = self.deliveries.get(seen.delivery)
        receiver = delivery.receiver if delivery else None
        return not seen.in_forest and (receiver is None or seen.row.organisation in (HOST, receiver))


@dataclass(frozen=True)
class Facts:
    sightings: Sequence[Seen]
    """One log's, in order."""
    lookalikes: Sequence[Seen]
    """Faces of other logs that match one of these or share its file, unless a person held them apart."""
    copies: Sequence[tuple[Seen, Seen]]
    """Pairs that are one picture, with the sighting to blame last."""
    matches: Collection[Pair]
    """The pairs of its own faces that photos link."""
    inherited: Sequence[Seen]
    recorded: set[str]
    """The tags of which a manager has recorded it as an end."""
    papers: Papers
    leaves: LeafEvidence

    @property
    def ends(self) -> set[str]:
        """The tags that it is an end of."""
        return forest_tags(self.sightings) | self.recorded

    @property
    def lineage(self) -> Iterator[CutRecord]:
        """The records of those tags, and of all that they were cut from."""
        for tag in sorted(self.ends):
            while record := self.papers.tagged.get(tag):
                yield record
                tag = record.parent or ""


def facts_of(
    connection: Connection,
    by_log: Mapping[str, Sequence[Seen]],
    rulings: Rulings,
    recorded: Mapping[int, set[str]],
) -> dict[str, Facts]:
    known = {seen.row.face: seen for sightings in by_log.values() for seen in sightings}
    papers_tags = forest_tags(known.values()).union(*(recorded.get(face, ()) for face in known))
    matches = [row for row in touching(connection, known) if row.in_force and row.verdict == Verdict.MATCH]
    copies = same_files(connection, known)
    pairs = {(row.first_face_id, row.second_face_id) for row in matches} | copies
    if others := {face for pair in pairs for face in pair} - known.keys():
        known |= {seen.row.face: seen for seen in sightings_of(connection, others)}
    pairs, copies = ({pair for pair in each if known.keys() >= set(pair)} for each in (pairs, copies))
    edited = {(row.first_face_id, row.second_face_id) for row in matches if row.measures.get(COPY)} & pairs
    genuine = pairs - edited - copies
    copies |= {(a, b) if known[a].stage.order <= known[b].stage.order else (b, a) for a, b in edited}
    papers, facts = _papers(connection, known.values(), papers_tags), {}
    leaves = LeafEvidence(connection, known.values())
    for log, sightings in by_log.items():
        own = {seen.row.face for seen in sightings}
        alike = {face for pair in pairs if own.intersection(pair) for face in pair} - own
        tags = {tag for face in own for tag in recorded.get(face, ())}
        facts[log] = Facts(
            sightings,
            [
                known[face]
                for face in sorted(alike)
                if known[face].row.log and not rulings.hold_apart(own, [face])
            ],
            [(known[original], known[copy]) for original, copy in sorted(copies) if copy in own],
            {pair for pair in genuine if own.issuperset(pair)},
            () if sightings[0].in_forest else inherited_origin(connection, tags),
            tags,
            papers,
            leaves,
        )
    return facts


def same_files(connection: Connection, face_ids: Collection[int]) -> set[Pair]:
    """Pairs with one of these faces: a searched face, and its twin in the file as sent for a later stage."""
    rows = with_ids(connection, _SAME_FILES, face_ids)
    return {(theirs, ours) if is_copy else (ours, theirs) for ours, theirs, is_copy in rows}


def _papers(connection: Connection, sightings: Collection[Seen], tags: set[str]) -> Papers:
    tagged: dict[str, AnyRow] = {}
    while tags:
        rows = connection.execute(_TAGGED.where(one_of(tagged_logs.c.tag, tags))).all()
        tagged |= {row.tag: row for row in rows}
        tags = {row.parent for row in rows if row.parent} - tagged.keys()
    places = {site for seen in sightings for site in seen.sites} | {
        row.site for row in tagged.values() if row.site
    }
    loads = {seen.row.delivery for seen in sightings if seen.row.delivery}
    routes = select(*deliveries.c["name", "receiver", "sent_from"]).where(one_of(deliveries.c.name, loads))
    plots = connection.execute(select(sites).where(one_of(sites.c.name, places))) if places else ()
    has_two_species = len({row.species for row in tagged.values() if row.species}) > 1
    return Papers(
        {row.name: row for row in plots},
        {row.name: row for row in connection.execute(routes)} if loads else {},
        tagged,
        known_species(connection) if has_two_species else {},
        Owners(connection),
    )

"""The records that logs are judged by. Each is fetched once, as a rule in one query for many logs."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import Any, Generic, Protocol, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, literal_column, select

from endgrain.basics.domain import Stage
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.records import SpeciesName
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.species import known_species
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.subjects import subjects_in
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.face_facts import FaceRow
from endgrain.custody.linking.sightings import Position, Seen, sightings_of, sightings_where
from endgrain.custody.linking.tag_ties import ends_of
from endgrain.db.custody_tables import deliveries, opposite_ends, sites, tagged_logs
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.land_tables import site_box
from endgrain.db.rows import RouteRow, SiteRow, TaggedRow
from endgrain.db.tables import current_decisions, decisions, faces, leaf_lessons, leaf_models, leaves, photos

Row = TypeVar("Row")
Line = Mapping[str, Any]
"""One line of a delivery's papers."""

CONFIDENT = 0.3
"""The least score of a leaf that counts. docs/leaves.md says how often such a name is wrong."""
NUMBER_LASTS = timedelta(hours=12)
"""Without a delivery, two photos with one number are of one log only if they came this close together."""

_piece = tagged_logs.alias("piece")
_TAGGED = select(
    tagged_logs,
    select(func.sum(_piece.c.volume_m3)).where(_piece.c.parent == tagged_logs.c.tag).label("pieces_m3"),
    exists().where(_piece.c.parent == tagged_logs.c.tag).label("is_cut"),
)
_species = case(
    (leaf_lessons.c.photo_id.is_not(None), leaf_lessons.c.species),
    (leaves.c.answer["score"].as_float() >= CONFIDENT, leaves.c.answer["species"].as_string()),
)
_SURE_LEAVES = (
    select(leaves.c.site, leaves.c.log, _species.label("species"), leaf_models.c.species.label("taught"))
    .add_columns(photos.c.organisation, leaf_models.c.renamed)
    .join_from(leaves, photos)
    .join(leaf_models, leaf_models.c.version == leaves.c.version)
    .outerjoin(leaf_lessons, leaf_lessons.c.photo_id == leaves.c.photo_id)
    .where(_species.is_not(None), photos.c.sha256.is_not(None))
    .distinct()
)
"""A person's correction takes the place of the model's answer."""
_LINES = select(*deliveries.c["site", "declared", "lots"])
_SITES_OF_LINES: Any = literal_column(
    "ARRAY(SELECT DISTINCT line ->> 'site' FROM jsonb_array_elements("
    "coalesce(deliveries.declared, '[]') || coalesce(deliveries.lots, '[]')) AS line)"
)
_OPPOSITE = select(opposite_ends).where(among(opposite_ends.c.face_id, IDS))
_LOGS = select(decisions.c.log).select_from(decided_faces.join(photos, photos.c.id == faces.c.photo_id))


class CutRecord(TaggedRow, Protocol):
    pieces_m3: float | None
    """Of all that was cut from it."""
    is_cut: bool


class _Records(Generic[Row]):
    """A table's rows by their names."""

    def __init__(self, connection: Connection, query: Select[*tuple[Any, ...]], key: str) -> None:
        self._connection, self._query, self._key = connection, query, key
        self.fetched: dict[str, Any] = {}

    def fetch(self, names: Iterable[str | None]) -> None:
        if new := {name for name in names if name} - self.fetched.keys():
            rows = self._connection.execute(
                self._query.where(one_of(self._query.selected_columns[self._key], new))
            )
            self.fetched |= dict.fromkeys(new) | {getattr(row, self._key): row for row in rows}

    def get(self, name: str) -> Row | None:
        self.fetch([name])
        row: Row | None = self.fetched.get(name)
        return row


class Ledger:
    """For one batch of logs. `Facts` asks it, and notes what each log has asked for."""

    def __init__(
        self, connection: Connection, sightings: Collection[Seen], recorded: Collection[str]
    ) -> None:
        self._connection, self.owners = connection, Owners(connection)
        self.sites = _Records[SiteRow](connection, select(sites), "name")
        self.deliveries = _Records[RouteRow](
            connection, select(*deliveries.c["name", "receiver", "sent_from"]), "name"
        )
        self.tagged = _Records[CutRecord](connection, _TAGGED, "tag")
        harvested = {site for seen in sightings for site in seen.sites}
        tags = {*recorded, *(tag for seen in sightings if seen.in_forest for tag in seen.tags)}
        while tags - self.tagged.fetched.keys():
            self.tagged.fetch(tags)
            tags = {row.parent for row in self.tagged.fetched.values() if row and row.parent}
        self.sites.fetch([*harvested, *(row.site for row in self.tagged.fetched.values() if row)])
        self.deliveries.fetch(seen.row.delivery for seen in sightings)
        attached = one_of(leaves.c.log, {seen.row.own_log for seen in sightings})
        self.leaves = connection.execute(
            _SURE_LEAVES.where(attached | one_of(leaves.c.site, harvested))
        ).all()
        in_loads = [seen.row.face for seen in sightings if seen.row.delivery and seen.has_left_forest]
        self._opposite: dict[int, list[int]] = {}
        for row in with_ids(connection, _OPPOSITE, in_loads) if in_loads else ():
            self._opposite.setdefault(row.face_id, []).append(row.other_id)
        self.ends: Callable[[frozenset[str]], Mapping[str, Sequence[Seen]]] = cache(
            lambda tags: ends_of(connection, tags)
        )
        self.renames: Callable[[datetime], Renames] = cache(lambda since: Renames(connection, since))
        self.lines, self.species_felled = cache(self._lines), cache(self._species_felled)
        self.papers_sites, self.photographed = cache(self._papers_sites), cache(self._photographed)

    @cached_property
    def species(self) -> Mapping[str, SpeciesName]:
        return known_species(self._connection)

    def sites_near(self, position: Position) -> Sequence[SiteRow]:
        point = func.point(position[1], position[0])
        near = select(sites).where(site_box.op("&&")(func.box(point, point)))
        return self._connection.execute(near.order_by(sites.c.name)).all()

    def numbered_like(self, seen: Seen) -> list[Seen]:
        """The faces that its receiver has given the same number."""
        row = seen.row
        same = faces.c.line_log_id == row.line_log_id if row.line_log_id else _has_number_of(row)
        found = sightings_where(self._connection, same & decisions.c.log.is_not(None))
        return [each for each in found if each.has_left_forest]

    def opposite(self, face: int) -> list[Seen]:
        return sightings_of(self._connection, self._opposite[face]) if face in self._opposite else []

    def _lines(self, delivery: str) -> list[Line]:
        rows = self._connection.execute(_LINES.where(deliveries.c.name == delivery))
        return [line for row in rows for line in _lines_of(row)]

    def _species_felled(self, site: str) -> set[str]:
        """All that records and papers declare for it."""
        felled = select(tagged_logs.c.species).where(tagged_logs.c.site == site).distinct()
        its_line = [{"site": site}]
        names_it = deliveries.c.declared.contains(its_line) | deliveries.c.lots.contains(its_line)
        rows = self._connection.execute(_LINES.where((deliveries.c.site == site) | names_it))
        sent = [
            line.get("species")
            for row in rows
            for line in _lines_of(row)
            if (line.get("site") or row.site) == site
        ]
        return set(filter(None, [*self._connection.scalars(felled), *sent]))

    def _papers_sites(self, delivery: str) -> frozenset[str]:
        """Empty unless the papers give a site to all their wood."""
        query = select(deliveries.c.site, _SITES_OF_LINES.label("of_lines")).where(
            deliveries.c.name == delivery
        )
        row = self._connection.execute(query).first()
        named = {site or row.site for site in row.of_lines or [None]} if row else {None}
        return frozenset() if None in named else frozenset(map(str, named))

    def _photographed(self, delivery: str) -> str | None:
        """A log with a forest photo that the delivery has received or declares. Any one will do."""
        felled, its_photo = faces.alias("felled"), photos.alias("its_photo")
        pointer, decided = current_decisions.alias("pointer"), decisions.alias("decided")
        has_forest_photo = (
            select(decided.c.id)
            .join(pointer, pointer.c.decision_id == decided.c.id)
            .join(felled, felled.c.id == decided.c.face_id)
            .join(its_photo, its_photo.c.id == felled.c.photo_id)
            .where(decided.c.log == decisions.c.log, its_photo.c.stage == Stage.FOREST)
            .exists()
        )
        if log := self._connection.scalar(
            _LOGS.where(photos.c.delivery == delivery, has_forest_photo).limit(1)
        ):
            return str(log)
        tags = [line["tag"] for line in self.lines(delivery) if "tag" in line]
        if named := next(filter(None, (parse_log_id(tag.rpartition("/")[2]) for tag in tags)), None):
            return named
        tagged = select(func.coalesce(its_photo.c.duplicate_of, its_photo.c.id)).where(
            one_of(its_photo.c.tag, tags), its_photo.c.stage == Stage.FOREST, ~its_photo.c.is_withdrawn
        )
        declared = _LOGS.where(photos.c.id.in_(tagged), subjects_in(faces), decisions.c.log.is_not(None))
        return self._connection.scalar(declared.limit(1)) if tags else None


def leaves_version(found: Iterable[AnyRow], site: str) -> str:
    """One more leaf like an earlier one changes nothing, and a site may have many thousands of logs."""
    around = sorted(
        (leaf.species, leaf.taught, leaf.organisation)
        for leaf in found
        if leaf.site == site and leaf.log is None
    )
    return hashlib.sha256(repr(around).encode()).hexdigest()[:16] if around else ""


def leaves_version_now(connection: Connection, site: str) -> str:
    return leaves_version(connection.execute(_SURE_LEAVES.where(leaves.c.site == site)), site)


def _lines_of(delivery: AnyRow) -> list[Line]:
    return [*(delivery.declared or ()), *(delivery.lots or ())]


def _has_number_of(row: FaceRow) -> ColumnElement[bool]:
    """In the same load. A scanner's numbers come round again within one, so they are not used here."""
    in_load = photos.c.delivery == row.delivery
    if row.delivery is None:
        in_load &= photos.c.received_at.between(
            row.received_at - NUMBER_LASTS, row.received_at + NUMBER_LASTS
        )
    same = (photos.c.log_number == row.log_number) & (photos.c.organisation == row.organisation)
    return same & in_load & subjects_in(faces) & faces.c.line_log_id.is_(None)

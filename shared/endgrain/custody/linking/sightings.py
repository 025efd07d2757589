"""A sighting: one face, with its current decision and all that its photo claims."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, select

from endgrain.basics.clocks import is_believable
from endgrain.basics.domain import HOST, Stage
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.subjects import is_subject
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.face_facts import FACE_COLUMNS, FaceRow
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import sites, tagged_logs
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.rows import Claimed
from endgrain.db.tables import decisions, faces, photos

Position = tuple[float, float]
"""Latitude and longitude."""

_SIGHTINGS = select(
    faces.c.id.label("face"),
    *faces.c["photo_id", "number", "own_log", "patch_sha256", "spare_of", "line_log_id"],
    *FACE_COLUMNS,
    decisions.c.partner_face_id,
    *photos.c["name", "sha256", "stage", "site", "delivery", "tag", "camera", "suspect_of", "version"],
    *photos.c["captured_at", "utc_offset_seconds", "received_at", "latitude", "longitude"],
    *photos.c["organisation", "sender", "channel", "announced_at", "erased_sha256"],
    *photos.c["own_time", "own_latitude", "own_longitude", "own_accuracy_m", "is_unread"],
    *photos.c["is_withdrawn", "withdrawn_by", "corrected_at", "corrected_by", "log_number"],
).select_from(decided_faces.join(photos, photos.c.id == faces.c.photo_id))
_OF_FACES = _SIGHTINGS.where(among(faces.c.id, IDS))
_REPEATS = select(*photos.c["duplicate_of", "site", "tag"]).where(
    among(photos.c.duplicate_of, IDS), ~photos.c.is_withdrawn
)


@dataclass(frozen=True)
class Claims:
    """What was said when a photo was sent, the first time or again."""

    sites: frozenset[str]
    """Harvest sites, which only a forest photo can claim."""
    tags: frozenset[str]
    """They belong to the photo's subject."""
    claimant: str | None
    """The organisation that a forest photo claims the log for."""


@dataclass(frozen=True)
class Seen:
    row: FaceRow
    sites: frozenset[str]
    tags: frozenset[str]
    claimant: str | None
    taken_at: datetime | None
    """As typed or by the camera's clock, unless that is doubtful. The site's zone stands in for its own."""
    own_time: datetime | None
    """The same by the camera's clock alone."""
    is_foreign: bool
    """Another organisation sent it, so its reader sees the face and not the photo."""

    @property
    def position(self) -> Position | None:
        return _position(self.row.latitude, self.row.longitude)

    @property
    def own_position(self) -> Position | None:
        """The file's, a fixed camera's or the capture app's."""
        return _position(self.row.own_latitude, self.row.own_longitude)

    @property
    def log(self) -> str:
        """Empty for a face that is in none."""
        return self.row.log or ""

    @property
    def delivery(self) -> str:
        """Empty if its photo names none."""
        return self.row.delivery or ""

    @property
    def stage(self) -> Stage:
        return Stage(self.row.stage)

    @property
    def in_forest(self) -> bool:
        return self.stage is Stage.FOREST

    @property
    def is_stump(self) -> bool:
        return self.stage is Stage.STUMP

    @property
    def has_left_forest(self) -> bool:
        return not self.stage.is_at_origin

    @property
    def came_at(self) -> datetime:
        """When its photo, or that photo's hash, was put on record."""
        return self.row.announced_at or self.row.received_at

    @property
    def moment(self) -> datetime:
        """For ordering. A clock without a zone may be off by the width of the world's zones."""
        moment: datetime = self.taken_at or self.row.received_at
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def is_foreign(connection: Connection, photo: Claimed) -> bool:
    return actor_of(connection).organisation not in (HOST, photo.organisation)


def sightings_where(connection: Connection, which: ColumnElement[bool]) -> list[Seen]:
    """In the order that a log travels, and within a stage by time."""
    return _sightings(connection, connection.execute(_SIGHTINGS.where(which)).all())


def sightings_of(connection: Connection, face_ids: Iterable[int]) -> list[Seen]:
    return _sightings(connection, with_ids(connection, _OF_FACES, face_ids))


def _sightings(connection: Connection, rows: Collection[AnyRow]) -> list[Seen]:
    claimed = claims_of(connection, rows)
    zones = _zones(connection, {site for claims in claimed.values() for site in claims.sites} | _named(rows))
    found = []
    for row in rows:
        claims = claimed[row.face]
        zone = zones.get(min(claims.sites, default=row.site))
        taken_at, own_time = _times(row, zone)
        found.append(
            Seen(
                row,
                claims.sites,
                claims.tags,
                claims.claimant,
                taken_at,
                own_time,
                is_foreign(connection, row),
            )
        )
    return sorted(found, key=lambda seen: (seen.stage.order, seen.moment, seen.row.face))


def sightings_by_log(connection: Connection, logs: Iterable[str | None]) -> dict[str, list[Seen]]:
    by_log = defaultdict(list)
    for seen in sightings_where(connection, one_of(decisions.c.log, logs)):
        by_log[seen.log].append(seen)
    return dict(by_log)


def claims_of(connection: Connection, rows: Collection[AnyRow]) -> dict[int, Claims]:
    """By face, for rows with `face`, `photo_id`, `number` and `problems`, and the photo's claims."""
    repeats = defaultdict(list)
    for repeat in with_ids(connection, _REPEATS, {row.photo_id for row in rows}):
        repeats[repeat.duplicate_of].append(repeat)
    sent = {row.face: [row, *repeats[row.photo_id]] for row in rows}
    tags = {row.face: {each.tag for each in sent[row.face] if each.tag and is_subject(row)} for row in rows}
    of_tag = _recorded_sites(connection, {tag for each in tags.values() for tag in each})
    claims, owners = {}, Owners(connection)
    for row in rows:
        named = _named(sent[row.face]) or {of_tag[tag] for tag in tags[row.face] if tag in of_tag}
        claimant = owners.of(min(named)) if named else None if row.organisation == HOST else row.organisation
        if row.stage != Stage.FOREST:
            named, claimant = set(), None
        claims[row.face] = Claims(frozenset(named), frozenset(tags[row.face]), claimant)
    return claims


def _position(latitude: float | None, longitude: float | None) -> Position | None:
    return None if latitude is None or longitude is None else (latitude, longitude)


def _named(rows: Iterable[AnyRow]) -> set[str]:
    return {row.site for row in rows if row.site}


def _recorded_sites(connection: Connection, tags: set[str]) -> dict[str, str]:
    if not tags:
        return {}
    query = select(*tagged_logs.c["tag", "site"]).where(one_of(tagged_logs.c.tag, tags))
    return {row.tag: row.site for row in connection.execute(query) if row.site}


def _zones(connection: Connection, names: set[str]) -> dict[str, tzinfo]:
    if not names:
        return {}
    rows = connection.execute(select(*sites.c["name", "time_zone"]).where(one_of(sites.c.name, names)))
    return {row.name: ZoneInfo(row.time_zone) for row in rows if row.time_zone}


def stated_time(photo: Claimed) -> datetime | None:
    clock: datetime | None = photo.captured_at
    offset = photo.utc_offset_seconds
    return (
        clock
        if clock is None or offset is None
        else clock.replace(tzinfo=timezone(timedelta(seconds=offset)))
    )


def _times(photo: Claimed, of_site: tzinfo | None) -> Iterator[datetime | None]:
    for clock in (stated_time(photo), photo.own_time and datetime.fromisoformat(photo.own_time)):
        time = clock and clock.replace(tzinfo=clock.tzinfo or of_site)
        yield time if time and is_believable(time, photo.received_at) else None

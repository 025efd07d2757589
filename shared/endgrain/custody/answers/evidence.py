"""A log's chain of custody: its sightings in order, and the evidence between them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, select
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.face_facts import face_facts
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.sightings import Seen
from endgrain.db.database import among
from endgrain.db.tables import ORIGINAL_ID, decisions, faces


class Sighting(TypedDict):
    face: int
    log: str | None
    verdict: str
    score: float | None
    reason: str | None
    polygon: list[list[int]]
    problems: list[dict[str, Any]]
    diameter_mm: int | None
    origin_grade: str
    photo: str
    photo_id: int
    sha256: str
    stage: str
    site: str | None
    delivery: str | None
    tag: str | None
    camera: str | None
    organisation: str
    sender: str | None
    """Null for a photo from before senders were recorded."""
    channel: str | None
    erased: bool
    has_original: bool
    """False once it is wholly erased, and for another organisation's photo."""
    captured_at: str | None
    doubtful_time: str | None
    """What the clock said, where that cannot be true. `captured_at` is then null."""
    received_at: str
    latitude: float | None
    longitude: float | None
    own_time: str | None
    own_latitude: float | None
    own_longitude: float | None
    """What its file or its device says. The time and position above differ from these if any were typed."""
    spare_of: int | None
    """The face that this view adds nothing to."""


class LinkEvidence(TypedDict):
    faces: list[int]
    verdict: str
    score: float
    basis: str
    relation: str
    measures: dict[str, float]
    version: str


def logs_in_photos(connection: Connection, which: ColumnElement[bool]) -> Sequence[str] | None:
    """The logs seen in the photos that meet a condition, or None when there is no such photo."""
    photo_ids = connection.scalars(select(ORIGINAL_ID).where(which)).all()
    if not photo_ids:
        return None
    logs = connection.scalars(
        select(decisions.c.log)
        .select_from(decided_faces)
        .where(among(faces.c.photo_id, photo_ids), decisions.c.log.is_not(None))
        .order_by(faces.c.photo_id, faces.c.number)
    )
    return list(dict.fromkeys(logs))


def sighting(seen: Seen) -> Sighting:
    row = seen.row
    return Sighting(
        **face_facts(row),
        face=row.face,
        photo=row.name,
        photo_id=row.photo_id,
        sha256=row.sha256 or row.erased_sha256 or "",
        stage=row.stage,
        site=min(seen.sites, default=row.site),
        delivery=row.delivery,
        tag=min(seen.tags, default=None),
        camera=row.camera,
        organisation=row.organisation,
        sender=row.sender,
        channel=row.channel,
        erased=row.erased_sha256 is not None,
        has_original=row.sha256 is not None and not seen.is_foreign,
        captured_at=seen.taken_at.isoformat() if seen.taken_at else None,
        doubtful_time=row.captured_at.isoformat() if row.captured_at and not seen.taken_at else None,
        received_at=row.received_at.isoformat(timespec="seconds"),
        latitude=row.latitude,
        longitude=row.longitude,
        own_time=row.own_time,
        own_latitude=row.own_latitude,
        own_longitude=row.own_longitude,
        spare_of=row.spare_of,
    )


def links_of(connection: Connection, face_ids: Collection[int]) -> list[LinkEvidence]:
    """The latest finding for each pair with one of these faces, strongest first."""
    latest = {
        (row.first_face_id, row.second_face_id): LinkEvidence(
            faces=[row.first_face_id, row.second_face_id],
            verdict=row.verdict,
            score=round(row.score, 2),
            basis=row.basis,
            relation=row.relation,
            measures=row.measures,
            version=row.version,
        )
        for row in touching(connection, face_ids)
        if row.in_force
    }
    return sorted(latest.values(), key=lambda link: -link["score"])

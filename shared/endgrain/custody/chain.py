"""A log's chain of custody: its sightings in order, and the evidence between them."""

from collections.abc import Sequence
from datetime import timedelta, timezone
from typing import TypedDict

from sqlalchemy import ColumnElement, Connection, func, select

from endgrain.custody.decisions import decided_faces
from endgrain.custody.findings import touching
from endgrain.custody.results import FACE_COLUMNS, FaceResult, face_result
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import decisions, faces, photos
from endgrain.domain import Stage


class Sighting(FaceResult):
    face: int
    photo: str
    sha256: str
    stage: str
    captured_at: str | None
    received_at: str
    latitude: float | None
    longitude: float | None


class LinkEvidence(TypedDict):
    faces: list[int]
    verdict: str
    score: float
    basis: str
    relation: str
    measures: dict[str, float]
    version: str


class Chain(TypedDict):
    log: str
    sightings: list[Sighting]
    candidates: list[Sighting]
    """Faces of other logs that resemble this one, and are not linked to it."""
    links: list[LinkEvidence]


def chain_of(connection: Connection, log_id: str) -> Chain | None:
    """The chain of the log that an id stands for today, whatever has merged or split since it was shown."""
    named = _sightings(connection, faces.c.own_log == log_id)
    if not named:
        return None
    log = named[0]["log"]
    sightings = named if log is None else _sightings(connection, decisions.c.log == log)
    face_ids = {sighting["face"] for sighting in sightings}
    links = _links(connection, face_ids)
    others = {face for link in links for face in link["faces"]} - face_ids
    candidates = _sightings(connection, among(faces.c.id, others))
    return Chain(log=log or log_id, sightings=sightings, candidates=candidates, links=links)


def logs_in_photos(connection: Connection, which: ColumnElement[bool]) -> Sequence[str] | None:
    """The logs seen in the photos that meet a condition, or None when there is no such photo."""
    photo_ids = connection.scalars(
        select(func.coalesce(photos.c.duplicate_of, photos.c.id)).where(which)
    ).all()
    if not photo_ids:
        return None
    logs = connection.scalars(
        select(decisions.c.log)
        .select_from(decided_faces)
        .where(among(faces.c.photo_id, photo_ids), decisions.c.log.is_not(None))
        .order_by(faces.c.photo_id, faces.c.number)
    )
    return list(dict.fromkeys(logs))


def _sightings(connection: Connection, which: ColumnElement[bool]) -> list[Sighting]:
    """In the order that a log travels, and within a stage by the camera's clock."""
    about_photo = photos.c[
        "name", "sha256", "stage", "captured_at", "utc_offset_seconds", "received_at", "latitude", "longitude"
    ]
    rows = connection.execute(
        select(faces.c.id, *FACE_COLUMNS, *about_photo)
        .select_from(decided_faces.join(photos))
        .where(which)
        .order_by(photos.c.captured_at, faces.c.photo_id)
    )
    return [
        Sighting(
            **face_result(row),
            face=row.id,
            photo=row.name,
            sha256=row.sha256,
            stage=row.stage,
            captured_at=_capture_time(row),
            received_at=row.received_at.isoformat(timespec="seconds"),
            latitude=row.latitude,
            longitude=row.longitude,
        )
        for row in sorted(rows, key=lambda row: Stage(row.stage).order)
    ]


def _capture_time(photo: AnyRow) -> str | None:
    if photo.captured_at is None:
        return None
    offset = photo.utc_offset_seconds
    zone = None if offset is None else timezone(timedelta(seconds=offset))
    return str(photo.captured_at.replace(tzinfo=zone).isoformat())


def _links(connection: Connection, face_ids: set[int]) -> list[LinkEvidence]:
    """The latest finding for each pair, strongest first."""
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
        for row in connection.execute(touching(face_ids))
        if row.in_force
    }
    return sorted(latest.values(), key=lambda link: -link["score"])

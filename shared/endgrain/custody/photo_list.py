"""Photos with their results, for lists and for the live feed."""

import json
from collections.abc import Collection
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from endgrain.custody.history import head
from endgrain.custody.paging import PAGE, Page, page_of
from endgrain.custody.problems import NotFound
from endgrain.custody.results import face_result
from endgrain.custody.search import cards_of
from endgrain.custody.sightings import sightings_where
from endgrain.custody.sql import newest_first
from endgrain.custody.words import FlagKind
from endgrain.db.database import among
from endgrain.db.records import history
from endgrain.db.tables import faces, photos
from endgrain.domain import PhotoStatus, Verdict
from endgrain.queues.steps import LEAF_STAGE

is_trouble = photos.c.status.in_([PhotoStatus.FAILED, PhotoStatus.REJECTED])


class Face(BaseModel):
    face: int
    log: str | None
    verdict: Verdict
    score: float | None
    reason: str | None
    polygon: list[list[int]]
    diameter_mm: int | None
    sites: list[str]
    flags: list[FlagKind]


class Photo(BaseModel):
    id: int
    photo: str
    stage: str
    status: PhotoStatus
    reason: str | None
    stored: bool
    site: str | None
    delivery: str | None
    tag: str | None
    camera: str | None
    received_at: datetime
    faces: list[Face]


class Feed(BaseModel):
    items: list[Photo]
    next: int
    """Pass it as `after` to get what happens from here on."""


def photos_numbered(connection: Connection, photo_ids: Collection[int]) -> list[Photo]:
    """In the order of `photo_ids`."""
    rows = {row.id: row for row in connection.execute(select(photos).where(among(photos.c.id, photo_ids)))}
    if unknown := set(photo_ids) - rows.keys():
        raise NotFound(f"There is no photo {min(unknown)}.")
    originals = among(faces.c.photo_id, {row.duplicate_of or row.id for row in rows.values()})
    seen = sightings_where(
        connection, originals & faces.c.number.is_not(None) & (photos.c.status == PhotoStatus.DONE)
    )
    cards, found = cards_of(connection, {each.row.log for each in seen}), dict[int, list[Face]]()
    for face in sorted((each.row for each in seen), key=lambda face: face.number):
        card = cards.get(face.log)
        sites, flags = (card.sites, [flag.kind for flag in card.open_flags]) if card else ([], [])
        found.setdefault(face.photo_id, []).append(
            Face.model_validate({**face_result(face), "face": face.face, "sites": sites, "flags": flags})
        )
    return [
        Photo(
            photo=row.name,
            stored=row.sha256 is not None,
            faces=found.get(row.duplicate_of or row.id, []),
            **row._mapping,
        )
        for row in (rows[photo_id] for photo_id in photo_ids)
    ]


def list_photos(
    connection: Connection, trouble: bool = False, after: str | None = None, limit: int = PAGE
) -> Page[Photo]:
    """Newest first. `trouble` keeps only the failed and the rejected, leaves among them."""
    which = is_trouble if trouble else photos.c.stage != LEAF_STAGE
    query = newest_first(select(photos.c.id).where(which), photos.c.id, after, limit)
    page = page_of(connection.scalars(query).all(), limit, str, int)
    return Page(items=photos_numbered(connection, page.items), next=page.next)


def feed(connection: Connection, after: int | None, limit: int = 500) -> Feed:
    """The photos with a new result or verdict. History numbers are in commit order, so none is skipped."""
    if after is None:
        return Feed(items=[], next=head(connection)[0])
    entries = connection.execute(
        select(history).where(history.c.number > after).order_by(history.c.number).limit(limit)
    ).all()
    rows = [(entry.subject, json.loads(entry.entry)["row"]) for entry in entries]
    face_ids = [row["face_id"] for subject, row in rows if subject == "decisions"]
    photo_ids = {row["id"] for subject, row in rows if subject in ("photos", "outcomes")}
    photo_ids |= set(connection.scalars(select(faces.c.photo_id).where(among(faces.c.id, face_ids))))
    results = photos_numbered(connection, sorted(photo_ids))
    return Feed(
        items=[
            each for each in results if each.status is not PhotoStatus.PENDING and each.stage != LEAF_STAGE
        ],
        next=entries[-1].number if entries else after,
    )


def finished_by_hour(connection: Connection, hours: int) -> list[int]:
    """How many photos were finished in each of the last hours, oldest first."""
    age = func.floor(func.extract("epoch", func.now() - photos.c.finished_at) / 3600).label("age")
    recent = (
        select(age, func.count())
        .where(photos.c.finished_at > func.now() - timedelta(hours=hours))
        .group_by(age)
    )
    counts = {int(hour): count for hour, count in connection.execute(recent)}
    return [counts.get(hour, 0) for hour in reversed(range(hours))]

"""Lists and counts of photos, and the live feed."""

import json
from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, exists, func, select

from endgrain.basics.domain import PhotoStatus
from endgrain.custody.answers.results import PhotoResult, photos_numbered
from endgrain.custody.answers.surplus import is_poor, is_surplus
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.sql import newest_first
from endgrain.custody.common.subjects import subjects_in
from endgrain.custody.history.entries import head
from endgrain.db.custody_tables import history
from endgrain.db.database import among
from endgrain.db.tables import faces, photos
from endgrain.db.visibility import own_photos
from endgrain.queues.steps import LEAF_STAGE

IS_TROUBLE = photos.c.status.in_([PhotoStatus.FAILED, PhotoStatus.REJECTED]) & ~photos.c.is_withdrawn


class News(BaseModel):
    items: list[PhotoResult]
    next: int
    """Pass it as `after` to get what happens from here on."""


def needs_retake() -> ColumnElement[bool]:
    """It shows no log end, none for its tag or number, or one that is too poor to use.

    A sliver of a neighbour does not count. Nor does a photo whose tag a later one of its stage has, with an
    end that can be used.
    """
    later, its_face = photos.alias("later"), faces.alias("its_face")
    own = (faces.c.photo_id == photos.c.id) & faces.c.number.is_not(None)
    is_retaken = exists().where(
        *(later.c[same] == photos.c[same] for same in ("organisation", "tag", "stage")),
        later.c.id > photos.c.id,
        ~later.c.is_withdrawn,
        its_face.c.photo_id == later.c.id,
        subjects_in(its_face),
        ~its_face.c.problems.contains([{"blocking": True}]),
    )
    counts = (photos.c.status == PhotoStatus.DONE) & (photos.c.stage != LEAF_STAGE) & ~photos.c.is_withdrawn
    is_named = photos.c.tag.is_not(None) | photos.c.log_number.is_not(None)
    lacks_face = ~exists().where(own, ~is_named | subjects_in(faces))
    return counts & (lacks_face | exists().where(own, is_poor(faces))) & ~is_retaken & ~is_surplus()


def list_photos(
    connection: Connection, which: ColumnElement[bool], after: str | None = None, limit: int = PAGE
) -> Page[PhotoResult]:
    """Newest first."""
    query = newest_first(select(photos.c.id).where(own_photos(connection), which), photos.c.id, after, limit)
    page = page_of(connection.scalars(query).all(), limit, str, int)
    return Page(items=photos_numbered(connection, page.items), next=page.next)


def count_photos(connection: Connection, *which: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(photos).where(own_photos(connection), *which)
    return connection.execute(query).scalar_one()


def recent_retakes(connection: Connection) -> int:
    """In the last week, after which the logs have gone."""
    return count_photos(connection, photos.c.finished_at > func.now() - timedelta(weeks=1), needs_retake())


def feed(connection: Connection, after: int | None, limit: int = 500) -> News:
    """The photos with a new result or verdict. History numbers are in commit order, so none is skipped."""
    if after is None:
        return News(items=[], next=head(connection)[0])
    entries = connection.execute(
        select(history).where(history.c.number > after).order_by(history.c.number).limit(limit)
    ).all()
    rows = [(entry.subject, json.loads(entry.entry)["row"]) for entry in entries]
    face_ids = [row["face_id"] for subject, row in rows if subject == "decisions"]
    photo_ids = {row["id"] for subject, row in rows if subject in ("photos", "outcomes")}
    photo_ids |= set(connection.scalars(select(faces.c.photo_id).where(among(faces.c.id, face_ids))))
    results = photos_numbered(connection, sorted(photo_ids))
    return News(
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
        .where(photos.c.finished_at > func.now() - timedelta(hours=hours), own_photos(connection))
        .group_by(age)
    )
    counts = {int(hour): count for hour, count in connection.execute(recent)}
    return [counts.get(hour, 0) for hour in reversed(range(hours))]


def status_counts(connection: Connection) -> dict[str, int]:
    rows = connection.execute(
        select(photos.c.status, func.count()).where(own_photos(connection)).group_by(photos.c.status)
    )
    counts = {status.value: 0 for status in PhotoStatus} | dict(rows.all())
    return {"received": sum(counts.values()), **counts}

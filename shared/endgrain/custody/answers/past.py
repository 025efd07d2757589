"""Searching the history by author, kind, days, and what an entry is about."""

import datetime
from collections.abc import Collection, Iterator
from enum import StrEnum

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, cast, func, or_, select
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.custody.answers.log_chain import chain_of
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.naming import names_meant
from endgrain.custody.common.paging import LARGEST_ID, Page
from endgrain.custody.common.records import Form
from endgrain.custody.common.words import Name, NameKind
from endgrain.custody.history.entries import Entry, is_about, list_history
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.names import faces_named
from endgrain.custody.linking.review import reviews_of
from endgrain.db.custody_tables import history
from endgrain.db.database import among
from endgrain.db.tables import decisions, faces, photos


class Topic(StrEnum):
    PHOTOS = "photos"
    CORRECTIONS = "corrections"
    LINKS = "links"
    REVIEWS = "reviews"
    RECORDS = "records"
    ADMINISTRATION = "administration"


RECORDS = {NameKind.SITE: "sites", NameKind.DELIVERY: "deliveries", NameKind.TAG: "tagged_logs"}
SUBJECTS = {
    Topic.PHOTOS: ("photos", "outcomes", "dimensions"),
    Topic.CORRECTIONS: ("photos",),
    Topic.LINKS: ("faces", "findings", "decisions"),
    Topic.REVIEWS: ("reviews", "proposals", "closings"),
    Topic.RECORDS: (*RECORDS.values(), "species_names", "unloadings", "renames", "map_layers"),
    Topic.ADMINISTRATION: ("tokens", "organisations", "calibrations", "setups", "camera_regions"),
}


class HistoryFilter(Form):
    """An entry must meet all that are given."""

    about: Name | None = Field(None, description="A log id, or the name of a site, delivery, tag or photo")
    photo: int | None = Field(None, ge=1, le=LARGEST_ID, description="A photo's id")
    who: Name | None = None
    topic: Topic | None = None
    since: datetime.date | None = Field(None, description="It was made on or after this day, in UTC")
    until: datetime.date | None = None


def search_history(
    connection: Connection, wanted: HistoryFilter, after: str | None, limit: int
) -> Page[Entry]:
    """Newest first."""
    return list_history(connection, after, limit, *_conditions(connection, wanted))


def _conditions(connection: Connection, wanted: HistoryFilter) -> Iterator[ColumnElement[bool]]:
    entry = cast(history.c.entry, JSONB)
    day = func.left(entry["at"].astext, 10)
    if wanted.about:
        yield _about(connection, wanted.about)
    if wanted.photo:
        yield _about_photos(connection, [wanted.photo])
    if wanted.who:
        yield func.lower(func.coalesce(entry["who"].astext, "endgrain")) == func.lower(wanted.who)
    if wanted.topic:
        yield history.c.subject.in_(SUBJECTS[wanted.topic])
    if wanted.topic is Topic.CORRECTIONS:
        yield entry["change"].astext == "update"
    if wanted.since:
        yield day >= str(wanted.since)
    if wanted.until:
        yield day <= str(wanted.until)


def _about(connection: Connection, name: str) -> ColumnElement[bool]:
    if faces_named(connection, parse_log_id(name) or ""):
        seen = chain_of(connection, name).sightings
        return _about_photos(connection, [each["photo_id"] for each in seen], [each["face"] for each in seen])
    records = {subject: [name, *names_meant(connection, kind, name)] for kind, subject in RECORDS.items()}
    named = connection.scalars(select(photos.c.id).where(photos.c.name == name)).all()
    return or_(is_about(connection, records), _about_photos(connection, named))


def _about_photos(
    connection: Connection, photo_ids: Collection[int], face_ids: Collection[int] | None = None
) -> ColumnElement[bool]:
    """With all their faces, unless some are given."""
    if face_ids is None:
        face_ids = connection.scalars(select(faces.c.id).where(among(faces.c.photo_id, photo_ids))).all()
    decided = connection.scalars(select(decisions.c.id).where(among(decisions.c.face_id, face_ids))).all()
    keys: dict[str, Collection[object]] = {
        "photos": photo_ids,
        "outcomes": photo_ids,
        "faces": face_ids,
        "findings": [row.id for row in touching(connection, face_ids)],
        "decisions": decided,
        "reviews": [review.id for review in reviews_of(connection, face_ids)],
    }
    return is_about(connection, keys)

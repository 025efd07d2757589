"""Photos with their results, for lists and for the live feed."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from endgrain.custody.answers.advice import advice_on
from endgrain.custody.answers.outcomes import Answer, answers_for, sentence_of
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.sql import newest_first
from endgrain.custody.common.terms import UNDELIVERED, Term
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.history.entries import head
from endgrain.custody.linking.grade import Reason
from endgrain.custody.linking.results import face_result, reason_of
from endgrain.custody.linking.sightings import is_foreign, sightings_where
from endgrain.db.database import AnyRow, among
from endgrain.db.records import deliveries, history
from endgrain.db.tables import faces, photos
from endgrain.db.visibility import own_photos
from endgrain.domain import PhotoStatus, Stage, Verdict
from endgrain.loads.numbering import reading_order
from endgrain.loads.terms import CLAIMED, SMALLEST_PILE, Look, Outcome, ScaledBy
from endgrain.queues.steps import LEAF_STAGE

IS_TROUBLE = photos.c.status.in_([PhotoStatus.FAILED, PhotoStatus.REJECTED]) & ~photos.c.is_withdrawn


class Face(BaseModel):
    face: int
    number: int
    """As in the answer's picture."""
    outcome: Outcome
    note: str
    """The outcome in words, such as `traced to North ridge`."""
    advice: list[str]
    """How to take a better photo of a face that is usable, but dark, oblique or cut off."""
    log: str | None
    verdict: Verdict
    score: float | None
    reason: str | None
    polygon: list[list[int]]
    diameter_mm: int | None
    sites: list[str]
    origin_grade: OriginGrade
    origin_reasons: list[Reason]
    proposed_delivery: str | None
    """The delivery that declares its log, if no photo of the log's receipt names one."""
    flags: list[FlagKind]

    @property
    def look(self) -> Look:
        is_unproven = self.outcome is Outcome.TRACED and self.origin_grade is not OriginGrade.PROVEN
        return CLAIMED if is_unproven else self.outcome


class Photo(BaseModel):
    id: int
    photo: str
    stage: str
    status: PhotoStatus
    reason: str | None
    stored: bool
    """Whether its original can be had."""
    withdrawn: bool
    erased: bool
    organisation: str
    sender: str | None
    channel: str | None
    upload: int | None
    """Equal for the photos that were sent together."""
    site: str | None
    delivery: str | None
    tag: str | None
    camera: str | None
    received_at: datetime
    sentence: str | None
    """Such as `78 of 84 traced; move closer to these 6`. Null until there is a result."""
    scaled_by: ScaledBy | None
    faces: list[Face]

    @property
    def is_pile(self) -> bool:
        return len(self.faces) >= SMALLEST_PILE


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
    cards, found = cards_of(connection, {each.row.log for each in seen}), dict[int, list[AnyRow]]()
    answers = answers_for(connection, [each.row for each in seen], cards)
    for face in sorted((each.row for each in seen), key=lambda face: face.number):
        found.setdefault(face.photo_id, []).append(face)
    proposed = _proposals(connection, cards.values())
    return [
        _photo(
            connection,
            row,
            [] if row.is_withdrawn else found.get(row.duplicate_of or row.id, []),
            cards,
            answers,
            proposed,
        )
        for row in (rows[photo_id] for photo_id in photo_ids)
    ]


def _proposals(connection: Connection, cards: Iterable[LogCard]) -> dict[str, str]:
    """By log. Of two deliveries that declare it, the later is the one that is still on its way."""
    waiting = [card for card in cards if UNDELIVERED in card.terms]
    tags = {tag for card in waiting for tag in (card.log, *Term.END.values(card.terms))}
    if not tags:
        return {}
    declaring = or_(*(deliveries.c.declared.contains([{"tag": tag}]) for tag in tags))
    rows = connection.execute(
        select(*deliveries.c["name", "declared"]).where(declaring).order_by(deliveries.c.id)
    )
    by_tag = {line["tag"]: row.name for row in rows for line in row.declared}
    return {
        card.log: name
        for card in waiting
        for name in (
            *Term.LOADED.values(card.terms),
            *map(by_tag.get, (card.log, *Term.END.values(card.terms))),
        )
        if name
    }


def _photo(
    connection: Connection,
    row: AnyRow,
    own: Sequence[AnyRow],
    cards: Mapping[str, LogCard],
    answers: Mapping[int, Answer],
    proposed: Mapping[str, str],
) -> Photo:
    described = []
    for face, number in zip(own, reading_order([face.polygon for face in own]), strict=True):
        card = cards.get(face.log)
        sites, flags = (card.sites, [flag.kind for flag in card.open_flags]) if card else ([], [])
        more = {"face": face.face, "number": number, "sites": sites, "flags": flags}
        more["advice"] = advice_on(face.problems) if face.log else []
        more["origin_reasons"] = card.origin_reasons if card else []
        more["proposed_delivery"] = None if row.stage == Stage.FOREST else proposed.get(face.log)
        described.append(Face.model_validate({**face_result(face), **answers[face.face]._asdict(), **more}))
    has_result = bool(own) or (
        row.status == PhotoStatus.DONE and row.stage != LEAF_STAGE and not row.is_withdrawn
    )
    return Photo(
        photo=row.name,
        stored=row.sha256 is not None and not is_foreign(connection, row),
        withdrawn=row.is_withdrawn,
        erased=row.erased_sha256 is not None,
        upload=row.batch_id,
        sentence=sentence_of([answers[face.face] for face in own], row.stage == Stage.FOREST)
        if has_result
        else None,
        scaled_by=own[0].scaled_by or (own[0].scale and ScaledBy.CAMERA) if own else None,
        faces=described,
        **{**row._mapping, "reason": reason_of(row)},
    )


def needs_retake() -> ColumnElement[bool]:
    """It shows no log end, or one that is too poor to use. A sliver of a neighbour does not count.

    Nor does a photo whose tag a later one of its stage has, with an end that can be used.
    """
    later, its_face = photos.alias("later"), faces.alias("its_face")
    own = (faces.c.photo_id == photos.c.id) & faces.c.number.is_not(None)
    is_poor = faces.c.problems.contains([{"blocking": True}]) & ~faces.c.problems.contains(
        [{"gate": "cut_off", "blocking": True}]
    )
    is_retaken = exists().where(
        *(later.c[same] == photos.c[same] for same in ("organisation", "tag", "stage")),
        later.c.id > photos.c.id,
        ~later.c.is_withdrawn,
        its_face.c.photo_id == later.c.id,
        its_face.c.number == 0,
        ~its_face.c.problems.contains([{"blocking": True}]),
    )
    counts = (photos.c.status == PhotoStatus.DONE) & (photos.c.stage != LEAF_STAGE) & ~photos.c.is_withdrawn
    return counts & (~exists().where(own) | exists().where(own, is_poor)) & ~is_retaken


def list_photos(
    connection: Connection, which: ColumnElement[bool], after: str | None = None, limit: int = PAGE
) -> Page[Photo]:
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
        .where(photos.c.finished_at > func.now() - timedelta(hours=hours), own_photos(connection))
        .group_by(age)
    )
    counts = {int(hour): count for hour, count in connection.execute(recent)}
    return [counts.get(hour, 0) for hour in reversed(range(hours))]

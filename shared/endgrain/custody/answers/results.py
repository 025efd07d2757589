"""A photo's result, in the one shape that the commands, the API, the console and the webhook give."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, or_, select

from endgrain.basics.domain import AFTER_FOREST, SMALLEST_PILE, PhotoStatus, Verdict
from endgrain.custody.answers.advice import advice_on
from endgrain.custody.answers.outcomes import Answer, answers_for, sentence_of
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.answers.surplus import is_surplus
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.subjects import is_off_centre
from endgrain.custody.common.terms import UNDELIVERED, Term
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.linking.face_facts import FaceRow, face_facts
from endgrain.custody.linking.grade import Reason
from endgrain.custody.linking.sightings import is_foreign, sightings_where
from endgrain.db.custody_tables import deliveries
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.line_tables import line_logs
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import faces, photos
from endgrain.loads.numbering import reading_order
from endgrain.loads.terms import ATTESTED, CLAIMED, Look, Outcome, ScaledBy
from endgrain.queues.steps import LEAF_STAGE

_NUMBERS = select(*line_logs.c["id", "number"]).where(among(line_logs.c.id, IDS))
AT_ONCE = 500
AS_STORED = (
    "id",
    "stage",
    "status",
    "organisation",
    "sender",
    "channel",
    "site",
    "delivery",
    "tag",
    "camera",
    "received_at",
)
_SURPLUS = select(photos.c.id).where(among(photos.c.id, IDS), is_surplus())


class FaceResult(BaseModel):
    face: int
    number: int
    """As in the answer's picture."""
    line_number: str | None
    """A scanner's own number for its log."""
    outcome: Outcome
    note: str
    """The outcome in words, such as `traced to North ridge`."""
    advice: list[str]
    """How to take a better photo of a face that is usable, but fails a gate that only advises."""
    log: str | None
    verdict: Verdict
    score: float | None
    reason: str | None
    polygon: list[list[int]]
    problems: list[dict[str, Any]]
    """Every quality gate that it failed, with those that only advise."""
    diameter_mm: int | None
    sites: list[str]
    other_end: str | None
    opposite_end: str | None
    origin_grade: OriginGrade
    origin_reasons: list[Reason]
    proposed_delivery: str | None
    """The delivery that declares its log, if no photo of the log's receipt names one."""
    flags: list[FlagKind]

    @property
    def look(self) -> Look:
        if self.outcome is not Outcome.TRACED or self.origin_grade is OriginGrade.PROVEN:
            return self.outcome
        return ATTESTED if self.origin_grade is OriginGrade.ATTESTED else CLAIMED


class PhotoResult(BaseModel):
    id: int
    photo: str
    stage: str
    status: PhotoStatus
    reason: str | None
    stored: bool
    """Whether its original can be had."""
    suspect: bool
    withdrawn: bool
    erased: bool
    surplus: bool
    """A video's or a camera's frame that needs no retake: it is empty, or another shows its log."""
    organisation: str
    sender: str | None
    channel: str | None
    upload: int | None
    """Equal for the photos that were sent together."""
    site: str | None
    delivery: str | None
    tag: str | None
    number: str | None
    """The receiver's own for the first face's log, which ties its two ends."""
    camera: str | None
    received_at: datetime
    sentence: str | None
    """Such as `78 of 84 traced; move closer to these 6`. Null until there is a result."""
    scaled_by: ScaledBy | None
    faces: list[FaceResult]

    @property
    def first_number(self) -> str | None:
        """Its `number`, unless the photo is not aimed at its first face."""
        return None if self.faces and is_off_centre(self.faces[0].problems) else self.number

    @property
    def is_pile(self) -> bool:
        return len(self.faces) >= SMALLEST_PILE


def photos_numbered(connection: Connection, photo_ids: Collection[int]) -> list[PhotoResult]:
    """In the order of `photo_ids`."""
    stored = connection.execute(select(photos).where(among(photos.c.id, photo_ids))).all()
    rows = {row.id: row for row in stored}
    if unknown := set(photo_ids) - rows.keys():
        raise NotFound(f"There is no photo {min(unknown)}.")
    originals = among(faces.c.photo_id, {row.duplicate_of or row.id for row in rows.values()})
    seen = sightings_where(
        connection, originals & faces.c.number.is_not(None) & (photos.c.status == PhotoStatus.DONE)
    )
    cards, found = cards_of(connection, {each.row.log for each in seen}), dict[int, list[FaceRow]]()
    answers = answers_for(connection, [each.row for each in seen], cards)
    for face in sorted((each.row for each in seen), key=lambda face: face.number or 0):
        found.setdefault(face.photo_id, []).append(face)
    filmed = {row.duplicate_of or row.id for row in stored if row.passage}
    surplus = {row.id for row in with_ids(connection, _SURPLUS, filmed)} if filmed else set()
    for photo_id in filmed & found.keys():
        found[photo_id] = _of_frame(found[photo_id], photo_id in surplus)
    proposed = _proposals(connection, cards.values())
    scans = {each.row.line_log_id for each in seen if each.row.line_log_id}
    numbers: dict[int | None, str] = dict(with_ids(connection, _NUMBERS, scans) if scans else ())
    return [
        _photo(
            connection,
            row,
            [] if row.is_withdrawn else found.get(row.duplicate_of or row.id, []),
            cards,
            answers,
            proposed,
            numbers,
            (row.duplicate_of or row.id) in surplus,
        )
        for row in (rows[photo_id] for photo_id in photo_ids)
    ]


def _of_frame(own: list[FaceRow], surplus: bool) -> list[FaceRow]:
    """Without the unusable faces whose logs have frames of their own, or each would count as one more log."""
    if len(own) >= SMALLEST_PILE:
        return own

    def is_sliver(face: FaceRow) -> bool:
        return any(each["gate"] == "cut_off" and each["blocking"] for each in face.problems)

    return [face for face in own if face.log or not (surplus or is_sliver(face))]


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
    row: PhotoRow,
    own: Sequence[FaceRow],
    cards: Mapping[str, LogCard],
    answers: Mapping[int, Answer],
    proposed: Mapping[str, str],
    numbers: Mapping[int | None, str],
    surplus: bool,
) -> PhotoResult:
    described = []
    for face, number in zip(own, reading_order([face.polygon for face in own]), strict=True):
        card = cards.get(face.log or "")
        sites, flags = (card.sites, [flag.kind for flag in card.open_flags]) if card else ([], [])
        more = {"face": face.face, "number": number, "sites": sites, "flags": flags}
        more["line_number"] = numbers.get(face.line_log_id)
        more["other_end"] = card and card.other_end
        more["opposite_end"] = card and card.opposite_end
        more["advice"] = advice_on(face.problems) if face.log else []
        more["origin_reasons"] = card.origin_reasons if card else []
        more["proposed_delivery"] = proposed.get(face.log or "") if row.stage in AFTER_FOREST else None
        described.append(
            FaceResult.model_validate({**face_facts(face), **answers[face.face]._asdict(), **more})
        )
    has_result = bool(own) or (
        row.status == PhotoStatus.DONE and row.stage != LEAF_STAGE and not row.is_withdrawn
    )
    return PhotoResult(
        photo=row.name,
        stored=row.sha256 is not None and not is_foreign(connection, row),
        suspect=row.suspect_of is not None,
        withdrawn=row.is_withdrawn,
        erased=row.erased_sha256 is not None,
        surplus=surplus,
        upload=row.batch_id,
        number=row.log_number or (described[0].line_number if described else None),
        sentence=sentence_of([answers[face.face] for face in own], row.stage not in AFTER_FOREST)
        if has_result
        else None,
        scaled_by=own[0].scaled_by or (own[0].scale and ScaledBy.CAMERA) if own else None,
        faces=described,
        **{name: getattr(row, name) for name in AS_STORED},
        reason=reason_of(row),
    )


def reason_of(photo: PhotoRow) -> str | None:
    return f"withdrawn: {photo.correction}" if photo.is_withdrawn else photo.reason


def photo_results(connection: Connection, photo_ids: Collection[int] | None = None) -> Iterator[PhotoResult]:
    """These photos' results, or every photo's, in the order of arrival."""
    query = select(photos.c.id).order_by(photos.c.id).execution_options(yield_per=AT_ONCE)
    if photo_ids is not None:
        query = query.where(among(photos.c.id, photo_ids))
    for page in connection.scalars(query).partitions():
        yield from photos_numbered(connection, page)

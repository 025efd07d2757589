"""A person's decisions. They name faces, which keep their ids, so they outlast any reprocessing."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, insert, literal, select

from endgrain.custody.common.paging import LARGEST_ID, PAGE, Page, page_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.sql import newest_first
from endgrain.custody.common.words import Action, FlagKind, Name, Note
from endgrain.custody.history.entries import refuse_outdated
from endgrain.custody.linking.flags import Flag
from endgrain.custody.linking.gathering import same_files
from endgrain.custody.linking.names import face_named, face_numbered
from endgrain.custody.linking.regroup import regroup
from endgrain.custody.linking.rulings import concerning, is_undone, rulings_on
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.db.custody_tables import log_cards, reviews
from endgrain.db.database import IDS, AnyRow
from endgrain.db.tables import faces

_own_log = select(faces.c.own_log).where(faces.c.id == reviews.c.face_id).scalar_subquery()
_REVIEWS = select(reviews, _own_log.label("log"), is_undone.label("undone"))


class Ruling(BaseModel):
    """What a person asks for."""

    model_config = ConfigDict(extra="forbid")

    action: Action
    face: int = Field(ge=1, le=LARGEST_ID)
    log: Name | None = Field(
        None, description="The other log. Left out, it is the one that the face resembles"
    )
    flag: FlagKind | None = Field(None, description="The flag to dismiss")
    digest: Name | None = Field(
        None, description="That flag's `digest`. Left out, it is for all of the face's flags of that kind"
    )
    why: Note


class Undoing(BaseModel):
    why: Note


class Review(BaseModel):
    id: int
    action: str
    face: int
    log: str
    """The face's own id, which leads to its log."""
    joined_to: int | None
    apart_from: list[int]
    flag: FlagKind | None
    undoes: int | None
    undone: bool
    who: str
    why: str
    decided_at: datetime


def partners_of(connection: Connection, sightings: Collection[Seen]) -> dict[int, Seen]:
    """By face, the one that it is linked to or is proposed for."""
    pairs = same_files(connection, [seen.row.face for seen in sightings])
    originals = {copy: original for original, copy in sorted(pairs, reverse=True)}
    proposed = {
        seen.row.face: partner
        for seen in sightings
        if (partner := seen.row.partner_face_id or originals.get(seen.row.face))
    }
    found = {seen.row.face: seen for seen in sightings_of(connection, proposed.values())}
    return {face: found[partner] for face, partner in proposed.items() if partner in found}


def rule(connection: Connection, ruling: Ruling, who: str) -> Review:
    """Call it inside `writing`."""
    seen = face_numbered(connection, ruling.face)
    if seen.row.log is None:
        raise Conflict(f"Face {ruling.face} is unusable, so it is in no log.")
    if not _open_flags(connection, seen, ruling) and (same := _already_ruled(connection, ruling, who)):
        return same
    refuse_outdated(connection, "reviews", (row.id for row in _reviews(connection, _on(ruling.face))), "log")
    values = (
        _dismissal(connection, seen, ruling)
        if ruling.action is Action.DISMISS
        else _link(connection, seen, ruling)
    )
    return _append(
        connection, {"action": ruling.action, "face_id": ruling.face, "who": who, "why": ruling.why} | values
    )


def undo(connection: Connection, review_id: int, who: str, why: str) -> Review:
    """Call it inside `writing`."""
    found = _reviews(connection, reviews.c.id == review_id)
    if not found:
        raise NotFound(f"There is no review {review_id}.")
    [earlier] = found
    if earlier.undone or earlier.undoes:
        raise Conflict(f"Review {review_id} is {'already undone' if earlier.undone else 'itself an undo'}.")
    same_faces = {
        "face_id": earlier.face_id,
        "joined_to": earlier.joined_to,
        "apart_from": earlier.apart_from,
    }
    return _append(
        connection,
        {"action": "undo", "undoes": review_id, "flag": earlier.flag, "who": who, "why": why} | same_faces,
    )


def list_reviews(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[Review]:
    """Newest first."""
    rows = connection.execute(newest_first(_REVIEWS, reviews.c.id, after, limit))
    return page_of(rows.all(), limit, lambda row: row.id, _review)


def reviews_of(connection: Connection, face_ids: Collection[int]) -> list[Review]:
    return [_review(row) for row in _reviews(connection, concerning(literal(list(face_ids), IDS.type)))]


def _on(face: int) -> ColumnElement[bool]:
    return concerning(literal([face], IDS.type))


def _already_ruled(connection: Connection, ruling: Ruling, who: str) -> Review | None:
    """The face's latest review, if this only repeats it."""
    latest = next(iter(_reviews(connection, _on(ruling.face))), None)
    if latest is None or latest.undone:
        return None
    if (latest.face_id, latest.action, latest.flag, latest.who, latest.why) != (
        ruling.face,
        ruling.action,
        ruling.flag,
        who,
        ruling.why,
    ):
        return None
    others = {
        seen.row.log
        for seen in sightings_of(
            connection, filter(None, [latest.joined_to] if latest.joined_to else latest.apart_from)
        )
    }
    return (
        _review(latest)
        if ruling.log is None or face_named(connection, ruling.log).row.log in others
        else None
    )


def _open_flags(connection: Connection, seen: Seen, ruling: Ruling) -> list[Flag]:
    """Those that the ruling would dismiss."""
    stored = connection.scalar(select(log_cards.c.flags).where(log_cards.c.log == seen.row.log)) or []
    return [
        flag
        for flag in map(Flag.model_validate, stored if ruling.action is Action.DISMISS else ())
        if (flag.kind, flag.face, flag.dismissed_by) == (ruling.flag, seen.row.face, None)
        if ruling.digest in (None, flag.digest)
    ]


def _dismissal(connection: Connection, seen: Seen, ruling: Ruling) -> dict[str, Any]:
    if not (flags := _open_flags(connection, seen, ruling)):
        as_seen = ", as you saw it. Load it again" if ruling.digest else ""
        raise Conflict(f"Face {seen.row.face} has no open flag of that kind{as_seen}.")
    return {"flag": ruling.flag, "apart_from": [], "evidence": [flag.stored()["evidence"] for flag in flags]}


def _link(connection: Connection, seen: Seen, ruling: Ruling) -> dict[str, Any]:
    other = _other(connection, seen, ruling)
    by_log = sightings_by_log(connection, {seen.row.log, other.row.log})
    ours, theirs = (
        [each for each in by_log[side.log] if each.row.face != seen.row.face] for side in (seen, other)
    )
    is_linked = seen.row.log == other.row.log
    if ruling.action is Action.CONFIRM:
        return {"joined_to": other.row.face, "apart_from": []}
    if ruling.action is Action.RELINK:
        if is_linked:
            raise Conflict(f"Face {seen.row.face} is already in {other.row.log}.")
        left = [each.row.face for each in ours if each.row.spare_of != seen.row.face]
        return {"joined_to": other.row.face, "apart_from": left}
    # Other views from the face's own stage, as in a burst, may be on its side: they go to review.
    earlier_or_later = [each for each in theirs if each.stage is not seen.stage] if is_linked else []
    return {"apart_from": [each.row.face for each in earlier_or_later or theirs]}


def _other(connection: Connection, seen: Seen, ruling: Ruling) -> Seen:
    other = partners_of(connection, [seen]).get(seen.row.face)
    if ruling.log is not None:
        named = face_named(connection, ruling.log)
        other = other if other and other.row.log == named.row.log else named
    elif ruling.action is Action.RELINK or other is None:
        raise Conflict(f"Name the log that face {seen.row.face} is to be compared with.")
    if other.row.log is None or other.row.face == seen.row.face:
        raise Conflict(f"{ruling.log} has no other usable face to compare with.")
    return other


def _append(connection: Connection, values: dict[str, Any]) -> Review:
    review_id = connection.execute(insert(reviews).values(values).returning(reviews.c.id)).scalar_one()
    touched = {face for face in (values["face_id"], values.get("joined_to"), *values["apart_from"]) if face}
    _refuse_contradictions(connection, regroup(connection, touched), review_id)
    return _review(_reviews(connection, reviews.c.id == review_id)[0])


def _refuse_contradictions(connection: Connection, face_ids: set[int], review_id: int) -> None:
    sightings = [seen for seen in sightings_of(connection, face_ids) if seen.row.log]
    if max(Counter((seen.row.log, seen.row.photo_id) for seen in sightings).values(), default=0) > 1:
        raise Conflict("That would make one log of two faces in one photo.")
    log_of = {seen.row.face: seen.row.log for seen in sightings}
    rulings = rulings_on(connection, face_ids).rows
    for row in rulings:
        if (log := log_of.get(row.face_id)) and log in map(log_of.get, row.apart_from):
            against = [
                each.id for each in rulings if each.id != review_id and log_of.get(each.joined_to or 0) == log
            ]
            culprit = row.id if row.id != review_id else max(against, default=row.id)
            raise Conflict(f"That contradicts review {culprit}. Undo that one first.")


def _reviews(connection: Connection, which: ColumnElement[bool]) -> list[AnyRow]:
    return list(connection.execute(_REVIEWS.where(which).order_by(reviews.c.id.desc())))


def _review(row: AnyRow) -> Review:
    return Review(face=row.face_id, **row._mapping)

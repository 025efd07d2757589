"""Telling another system each verdict, signed, until it takes it."""

import json
from datetime import timedelta
from hashlib import sha256
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, delete, exists, func, insert, select, update
from sqlalchemy.dialects.postgresql import insert as upsert

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.custody.answers.results import PhotoResult, photos_numbered
from endgrain.custody.answers.search import cards_of
from endgrain.custody.line.passages import Subject, subjects_of
from endgrain.custody.linking.settling import settle
from endgrain.db.passage_tables import passage_frames, passages, sent_notices
from endgrain.db.tables import jobs, notices, photos
from endgrain.duties.posting import HOLDING, post
from endgrain.servers.backend import Backend

AT_ONCE = 200
OF_ALL_FACES = {"faces", "logs", "sentence"}
CHANGED_BY_ANY_VIEW = {"verdict", "score", "sightings", "seen_at", "last_day"}
LOST_AFTER = timedelta(minutes=1)
"""A passage's notice waits so long for a frame that a crash may have lost."""

_HOLDS_ALL = notices.c.error.contains(HOLDING) & (notices.c.due_at > func.now())
_own, _other, _its_photo = (
    passage_frames.alias("own"),
    passage_frames.alias("other"),
    photos.alias("its_photo"),
)
_AWAITS_A_FRAME = (
    select(_other)
    .join_from(photos, _own, _own.c.receipt == photos.c.receipt)
    .join(passages, passages.c.key == _own.c.passage)
    .join(_other, _other.c.passage == _own.c.passage)
    .outerjoin(_its_photo, _its_photo.c.receipt == _other.c.receipt)
    .where(
        photos.c.id == notices.c.photo_id,
        (_its_photo.c.status == PhotoStatus.PENDING)
        | _its_photo.c.id.is_(None) & (passages.c.noted_at > func.now() - LOST_AFTER),
    )
    .exists()
)
_IS_READY = (
    notices.c.body.is_(None) & ~exists().where(jobs.c.photo_id == notices.c.photo_id) & ~_AWAITS_A_FRAME
)


def discard_notices(backend: Backend) -> None:
    """Without a webhook. Those already written out stay, in case its setting comes back."""
    with backend.database.transaction() as connection:
        connection.execute(delete(notices).where(notices.c.body.is_(None)))


def resume_notices(backend: Backend) -> None:
    """At a start, since the URL may have changed."""
    with backend.database.transaction() as connection:
        connection.execute(update(notices).where(_HOLDS_ALL).values(due_at=func.now()))


def send_notices(backend: Backend) -> None:
    """Stops at the first failure. Untried notices go first, because a sorting line needs the fresh ones."""
    settle(backend.database)
    with backend.database.transaction() as connection:
        _write_out(connection)
        if connection.scalar(select(exists().where(_HOLDS_ALL))):
            return
        due = connection.execute(
            select(notices)
            .where(notices.c.body.is_not(None), notices.c.due_at <= func.now())
            .order_by(notices.c.attempts > 0, notices.c.due_at, notices.c.id)
            .limit(AT_ONCE)
        ).all()
    url = backend.settings.required("webhook_url")
    for notice in due:
        failure = post(backend.settings, url, json.loads(notice.body)["id"], notice.body, notice.attempts)
        this = notices.c.id == notice.id
        with backend.database.transaction() as connection:
            if failure is None:
                connection.execute(delete(notices).where(this))
                continue
            again = {
                "attempts": notice.attempts + 1,
                "error": failure.error,
                "due_at": func.now() + failure.pause,
            }
            connection.execute(update(notices).where(this).values(again))
        raise EndgrainError(f"The webhook failed: {failure.error}")


def _write_out(connection: Connection) -> None:
    """A trigger's row only asks for a look. A photo or a passing log gets a notice if it has news."""
    some = select(notices.c.photo_id).where(_IS_READY).order_by(notices.c.id).limit(AT_ONCE)
    taken = delete(notices).where(notices.c.body.is_(None), notices.c.photo_id.in_(some))
    asked = sorted(set(connection.scalars(taken.returning(notices.c.photo_id))))
    subjects = subjects_of(connection, asked) if asked else []
    if not subjects:
        return
    results = {each.id: each for each in photos_numbered(connection, {each.photo_id for each in subjects})}
    for subject in subjects:
        result = results[subject.photo_id]
        if subject.is_pending:
            connection.execute(insert(notices).values(photo_id=subject.photo_id))
        elif result.status != PhotoStatus.PENDING:
            content = {
                **result.model_dump(mode="json"),
                "photo_id": result.id,
                "passage": subject.passage,
                "passing_face": subject.face,
                "received_at": result.received_at.isoformat(),
                "logs": _logs_of(connection, result),
            }
            if _is_news(connection, subject, content):
                number = connection.scalar(select(func.nextval(func.pg_get_serial_sequence("notices", "id"))))
                body = json.dumps(content | {"id": str(uuid4()), "sequence": number})
                connection.execute(insert(notices).values(photo_id=result.id, body=body))


def _logs_of(connection: Connection, result: PhotoResult) -> list[dict[str, Any]]:
    cards = cards_of(connection, {face.log for face in result.faces})
    return [card.model_dump(mode="json") for _, card in sorted(cards.items())]


def _is_news(connection: Connection, subject: Subject, content: dict[str, Any]) -> bool:
    """It also notes the content as the last one sent."""
    told = content if subject.passage is None else _of_passage(content, subject.face)
    digest = sha256(json.dumps(told, sort_keys=True).encode()).hexdigest()
    noting = (
        upsert(sent_notices)
        .values(subject=subject.key, digest=digest)
        .on_conflict_do_update(
            index_elements=["subject"], set_={"digest": digest}, where=sent_notices.c.digest != digest
        )
    )
    return connection.scalar(noting.returning(sent_notices.c.subject)) is not None


def _of_passage(content: dict[str, Any], face_id: int | None) -> list[dict[str, Any]]:
    """A log's neighbours have notices of their own, and one more view of it in their frames is no news."""
    faces = [face for face in content["faces"] if face_id in (None, face["face"])]
    logs = [log for log in content["logs"] if any(log["log"] == face["log"] for face in faces)]
    return [
        {name: value for name, value in part.items() if name not in left_out}
        for parts, left_out in (([content], OF_ALL_FACES), ([*faces, *logs], CHANGED_BY_ANY_VIEW))
        for part in parts
    ]

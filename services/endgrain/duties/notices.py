"""What the webhook is told: the news of each photo or passing log, and the list of changes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, any_, delete, exists, func, insert, select, update
from sqlalchemy.dialects.postgresql import insert as upsert

from endgrain.basics.clocks import TOLERANCE_SECONDS
from endgrain.basics.domain import PhotoStatus
from endgrain.custody.answers.results import PhotoResult, photos_numbered
from endgrain.custody.answers.search import cards_of
from endgrain.custody.changes.items import Change
from endgrain.custody.changes.publishing import changes_after, publish_some
from endgrain.custody.line.passages import Subject, subjects_of
from endgrain.custody.linking.settling import settle
from endgrain.db.change_tables import noticed_changes
from endgrain.db.database import Database, among
from endgrain.db.line_tables import line_logs
from endgrain.db.passage_tables import passage_frames, passages, sent_notices
from endgrain.db.tables import jobs, notices, photos

AT_ONCE = 200
MOST_CHANGES = 100
ALONE_AFTER = timedelta(seconds=2)
"""Changes wait so long for a photo's notice to go with."""
OF_NO_PHOTO: dict[str, Any] = {"photo": None, "photo_id": None, "faces": [], "logs": []}
OF_ALL_FACES = {"faces", "logs", "sentence"}
CHANGED_BY_ANY_VIEW = {"verdict", "score", "sightings", "seen_at", "last_day"}
LOST_AFTER = timedelta(minutes=1)
"""A passage's notice waits so long for a frame that a crash may have lost."""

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
_AWAITS_ITS_RESULT = exists().where(jobs.c.photo_id == notices.c.photo_id, ~jobs.c.is_answered)
_AWAITS_ITS_NUMBER = exists().where(line_logs.c.is_open, notices.c.photo_id == any_(line_logs.c.photo_ids))
_tolerance = timedelta(seconds=TOLERANCE_SECONDS)
_IS_ASKED_ABOUT = (
    select(line_logs)
    .join_from(photos, _own, _own.c.receipt == photos.c.receipt)
    .join(passages, passages.c.key == _own.c.passage)
    .join(line_logs, line_logs.c.camera == passages.c.camera)
    .where(photos.c.id == notices.c.photo_id, line_logs.c.is_open)
    .where(
        line_logs.c.passed_at.between(passages.c.seen_from - _tolerance, passages.c.seen_until + _tolerance)
    )
    .exists()
)
"""A scanner that has sent only a time is about to give the passing log its number and its delivery."""
_READY = (
    select(notices.c.id)
    .where(notices.c.body.is_(None), ~_AWAITS_ITS_RESULT)
    .where(~_AWAITS_A_FRAME, ~_AWAITS_ITS_NUMBER, ~_IS_ASKED_ABOUT)
    .order_by(notices.c.id)
    .limit(AT_ONCE)
)
_NEXT_NUMBER = select(func.nextval(func.pg_get_serial_sequence("notices", "id")))


def write_notices(database: Database) -> None:
    with database.connect() as connection:
        ready = connection.scalars(_READY).all()
    settle(database)
    publish_some(database, may_wait=False)  # after the look above, so that a verdict brings its own change
    with database.transaction() as connection:
        news = list(_news_of_photos(connection, ready)) if ready else []
        changes = _take_changes(connection, timedelta() if news else ALONE_AFTER)
        for content in news[:-1]:
            _write(connection, content, [])
        if news or changes:
            _write(connection, news[-1] if news else OF_NO_PHOTO, changes)


def _write(connection: Connection, content: Mapping[str, Any], changes: Sequence[Change]) -> None:
    body = {
        **content,
        "changes": [each.model_dump(mode="json") for each in changes],
        "id": str(uuid4()),
        "sequence": connection.scalar(_NEXT_NUMBER),
    }
    row = {"photo_id": content["photo_id"], "body": json.dumps(body), "has_changes": bool(changes)}
    connection.execute(insert(notices).values(row))


def _take_changes(connection: Connection, least_age: timedelta) -> Sequence[Change]:
    """Only one notice with changes is under way at a time, so that they arrive in order."""
    noticed = connection.scalar(select(noticed_changes).where(~exists().where(notices.c.has_changes)))
    if noticed is None:
        return []
    page = changes_after(connection, noticed, MOST_CHANGES)
    if not page.items or datetime.now(UTC) - page.items[0].changed_at < least_age:
        return []
    moving = update(noticed_changes).where(noticed_changes.c.sequence == noticed).values(sequence=page.next)
    return page.items if connection.execute(moving).rowcount else []


def _news_of_photos(connection: Connection, looks: Sequence[int]) -> Iterator[dict[str, Any]]:
    """A trigger's row only asks for a look. A photo or a passing log gets a notice if it has news."""
    taken = delete(notices).where(among(notices.c.id, looks)).returning(notices.c.photo_id)
    subjects = subjects_of(connection, sorted(set(connection.scalars(taken))))
    results = {each.id: each for each in photos_numbered(connection, {each.photo_id for each in subjects})}
    for subject in subjects:
        result = results[subject.photo_id]
        if subject.is_pending:
            connection.execute(insert(notices).values(photo_id=subject.photo_id))
        elif result.status != PhotoStatus.PENDING:
            content = {
                **result.model_dump(mode="json"),
                "number": result.first_number,
                "photo_id": result.id,
                "passage": subject.passage,
                "passing_face": subject.face,
                "received_at": result.received_at.isoformat(),
                "logs": _logs_of(connection, result),
            }
            for face in result.faces[1:]:
                if face.face == subject.face:  # the frame's number is its first face's
                    content["number"] = face.line_number
            if _is_news(connection, subject, content):
                yield content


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

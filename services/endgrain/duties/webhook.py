"""Telling another system each verdict, signed, until it takes it."""

import json
from uuid import uuid4

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.custody.answers.results import photo_results
from endgrain.custody.answers.search import cards_of
from endgrain.custody.linking.settling import settle
from endgrain.db.database import among
from endgrain.db.tables import jobs, notices, photos
from endgrain.duties.posting import HOLDING, post
from endgrain.servers.backend import Backend

AT_ONCE = 200
_HOLDS_ALL = notices.c.error.contains(HOLDING) & (notices.c.due_at > func.now())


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
    """The triggers' rows about one finished photo become one notice, which holds its result of now."""
    is_ready = notices.c.body.is_(None) & ~exists().where(jobs.c.photo_id == notices.c.photo_id)
    some = select(notices.c.photo_id).where(is_ready).order_by(notices.c.id).limit(AT_ONCE)
    taken = delete(notices).where(notices.c.body.is_(None), notices.c.photo_id.in_(some))
    sequence = dict(sorted(connection.execute(taken.returning(notices.c.photo_id, notices.c.id))))
    if not sequence:
        return
    rows = connection.execute(select(photos).where(among(photos.c.id, sequence)).order_by(photos.c.id)).all()
    for photo, result in zip(rows, list(photo_results(connection, list(sequence))), strict=True):
        if result.status != PhotoStatus.PENDING:
            logs = sorted(cards_of(connection, {face.log for face in result.faces}).items())
            body = {
                **result.model_dump(mode="json"),
                "id": str(uuid4()),
                "sequence": sequence[photo.id],
                "photo_id": photo.id,
                "passage": photo.passage,
                "received_at": photo.received_at.isoformat(),
                "logs": [card.model_dump(mode="json") for _, card in logs],
            }
            connection.execute(insert(notices).values(photo_id=photo.id, body=json.dumps(body)))

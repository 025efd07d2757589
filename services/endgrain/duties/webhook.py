"""Telling another system each verdict and change, signed, until it takes it."""

import json

from sqlalchemy import delete, exists, func, select, update

from endgrain.basics.errors import EndgrainError
from endgrain.db.tables import notices
from endgrain.duties.notices import write_notices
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
    write_notices(backend.database)
    with backend.database.transaction() as connection:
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

"""Telling another system each verdict, signed, until it takes it."""

import base64
import hmac
import json
import time
from datetime import timedelta
from uuid import uuid4

import urllib3
from sqlalchemy import Connection, delete, exists, func, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.logs import summaries_of
from endgrain.custody.results import photo_results
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import jobs, notices, photos
from endgrain.domain import PhotoStatus
from endgrain.errors import EndgrainError
from endgrain.settings import Settings

AT_ONCE = 200
TIMEOUT_SECONDS = 5
LONGEST_PAUSE_SECONDS = 60


def discard_notices(backend: Backend) -> None:
    """Without a webhook. Those already written out stay, in case its setting comes back."""
    with backend.database.transaction() as connection:
        connection.execute(delete(notices).where(notices.c.body.is_(None)))


def send_notices(backend: Backend) -> None:
    """Stops at the first failure. Untried notices go first, because a sorting line needs the fresh ones."""
    with backend.database.transaction() as connection:
        _write_out(connection)
        due = connection.execute(
            select(notices)
            .where(notices.c.body.is_not(None), notices.c.due_at <= func.now())
            .order_by(notices.c.attempts > 0, notices.c.due_at, notices.c.id)
            .limit(AT_ONCE)
        ).all()
    for notice in due:
        error, this = _post(backend.settings, notice), notices.c.id == notice.id
        pause = timedelta(seconds=min(2 ** min(notice.attempts, 10), LONGEST_PAUSE_SECONDS))
        again = {"attempts": notice.attempts + 1, "error": error, "due_at": func.now() + pause}
        with backend.database.transaction() as connection:
            connection.execute(
                update(notices).where(this).values(again) if error else delete(notices).where(this)
            )
        if error:
            raise EndgrainError(f"The webhook failed: {error}")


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
        if result["status"] != PhotoStatus.PENDING:
            body = {
                "id": str(uuid4()),
                "sequence": sequence[photo.id],
                "photo_id": photo.id,
                "passage": photo.passage,
                "received_at": photo.received_at.isoformat(),
                **result,
                "logs": summaries_of(connection, {log for face in result["faces"] if (log := face["log"])}),
            }
            connection.execute(insert(notices).values(photo_id=photo.id, body=json.dumps(body)))


def _post(settings: Settings, notice: AnyRow) -> str | None:
    """Returns what went wrong, without the URL, whose path may be a secret."""
    notice_id, now = json.loads(notice.body)["id"], int(time.time())
    signed = f"{notice_id}.{now}.{notice.body}".encode()
    signature = hmac.digest(settings.required("webhook_secret").encode(), signed, "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": notice_id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        url = settings.required("webhook_url")
        answer = urllib3.request(
            "POST", url, body=notice.body, headers=headers, timeout=TIMEOUT_SECONDS, retries=False
        )
    except urllib3.exceptions.HTTPError as error:
        return f"no answer ({type(error).__name__})"
    return None if 200 <= answer.status < 300 else f"it answers {answer.status}"

"""Running failed photos again."""

from collections.abc import Sequence

from sqlalchemy import select

from endgrain.backend import Backend
from endgrain.db.tables import photos
from endgrain.domain import PhotoStatus
from endgrain.errors import EndgrainError
from endgrain.queues import jobs
from endgrain.queues.steps import urgency_of
from endgrain.text import storable


def retry_failed(backend: Backend, names: Sequence[str]) -> list[int]:
    """Those with these names, or all of them if no name is given. Returns their ids."""
    wanted = set(map(storable, names))
    failed = (
        select(photos.c.id, photos.c.name).where(photos.c.status == PhotoStatus.FAILED).order_by(photos.c.id)
    )
    with backend.database.transaction() as connection:
        rows = connection.execute(failed.where(photos.c.name.in_(wanted)) if wanted else failed).all()
        if unknown := wanted - {row.name for row in rows}:
            raise EndgrainError(f"No failed photo is named {min(unknown)}. See `endgrain photos`.")
        messages = {jobs.retry(connection, row.id, urgency_of(len(rows))) for row in rows}
    for message in sorted(messages):
        backend.broker.send(message)
    return [row.id for row in rows]

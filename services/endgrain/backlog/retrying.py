"""Running photos again."""

from collections.abc import Sequence

from sqlalchemy import select, update

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.db import tables
from endgrain.db.database import among
from endgrain.db.tables import photos
from endgrain.queues import jobs
from endgrain.queues.steps import urgency_of
from endgrain.servers.backend import Backend


def retry_photos(backend: Backend, names: Sequence[str], all_ages: bool = False) -> list[int]:
    """The failed photos with these names, or all if no name is given. Returns their ids.

    With `all_ages`, a named photo may be one that is done, and it is searched for among ends of any age.
    """
    wanted = set(map(storable, names))
    statuses = [PhotoStatus.FAILED, PhotoStatus.DONE] if all_ages and wanted else [PhotoStatus.FAILED]
    found = select(photos).where(photos.c.status.in_(statuses)).order_by(photos.c.id)
    with backend.database.transaction() as connection:
        rows = connection.execute(found.where(photos.c.name.in_(wanted)) if wanted else found).all()
        if unknown := wanted - {row.name for row in rows}:
            raise EndgrainError(
                f"No {' or '.join(statuses)} photo is named {min(unknown)}. See `endgrain photos`."
            )
        messages = [jobs.retry(connection, row.id, urgency_of(len(rows))) for row in rows]
        queued = among(tables.jobs.c.photo_id, [row.duplicate_of or row.id for row in rows])
        connection.execute(update(tables.jobs).where(queued).values(all_ages=all_ages))
    for message in messages:
        backend.broker.send(message)
    return [row.id for row in rows]

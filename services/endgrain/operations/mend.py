"""Making lost patches again from their originals."""

from collections.abc import Collection

from sqlalchemy import select, update

from endgrain.custody.common.sql import one_of
from endgrain.db.tables import faces, photos
from endgrain.queues import jobs
from endgrain.queues.steps import urgency_of
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, key_of


def rebuild_patches(backend: Backend, damaged: Collection[str]) -> list[int]:
    """Queues the photos of the damaged patches, and returns their ids. Their faces keep their logs."""
    lost = one_of(
        faces.c.patch_sha256, (key.rpartition("/")[2] for key in damaged if key.startswith(Shelf.PATCHES))
    )
    with backend.database.transaction() as connection:
        # No model would cut the patch of a face that it no longer finds, and nothing compares it.
        connection.execute(update(faces).where(lost, faces.c.number.is_(None)).values(patch_sha256=None))
        theirs = select(*photos.c["id", "sha256"]).join_from(faces, photos).where(lost).distinct()
        photo_ids = sorted(
            row.id for row in connection.execute(theirs) if key_of(Shelf.ORIGINALS, row.sha256) not in damaged
        )
        messages = [jobs.retry(connection, photo_id, urgency_of(len(photo_ids))) for photo_id in photo_ids]
    for message in messages:
        backend.broker.send(message)
    return photo_ids

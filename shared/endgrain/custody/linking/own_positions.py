"""Where a forest photo's own file puts it. A photo's row does not say whether its position was typed.

A trigger lists each forest photo that has a position, and readers then look into the listed files.
"""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, select, update

from endgrain.backend import Backend
from endgrain.custody.linking.settling import mark_stale, reading
from endgrain.db.database import among
from endgrain.db.records import own_positions
from endgrain.db.tables import photos
from endgrain.errors import EndgrainError, ServerUnavailable
from endgrain.storage import Shelf

BATCH, QUICK_BATCHES = 20, 5
_ONE_FILE_IN_MEMORY = threading.Lock()
_UNREAD = (
    select(photos.c.id, photos.c.sha256)
    .join_from(own_positions, photos, photos.c.id == own_positions.c.photo_id)
    .where(~own_positions.c.is_read)
    .order_by(own_positions.c.photo_id.desc())
    .limit(BATCH)
)


@contextmanager
def reading_grades(backend: Backend, quickly: bool = False) -> Iterator[Connection]:
    """A snapshot in which every grade reflects every position. A page may leave a backlog for later."""
    _read_positions(backend, QUICK_BATCHES if quickly else None)
    with reading(backend.database) as connection:
        yield connection


def _read_positions(backend: Backend, batches: int | None) -> None:
    """The newest first. While the store is down they stay unread, and so prove nothing."""
    with suppress(ServerUnavailable):
        for _ in itertools.islice(itertools.count(), batches):
            with backend.database.snapshot() as connection:
                unread = connection.execute(_UNREAD).all()
            if not unread:
                return
            found = {row.id: _position(backend, row.sha256) for row in unread}
            with backend.database.transaction() as connection:
                for photo_id, position in found.items():
                    connection.execute(
                        update(own_positions)
                        .where(own_positions.c.photo_id == photo_id)
                        .values(is_read=True, **position)
                    )
                mark_stale(connection, among(photos.c.id, found))


def _position(backend: Backend, sha256: str) -> dict[str, float | None]:
    from endgrain.imaging.metadata import read_capture

    try:
        with _ONE_FILE_IN_MEMORY:
            capture = read_capture(backend.store.get(Shelf.ORIGINALS, sha256))
    except ServerUnavailable:
        raise
    except EndgrainError:  # a lost or damaged original shows no position
        return {}
    return {"latitude": capture.latitude, "longitude": capture.longitude}

"""How far a camera's reader has come. It tells a scanner's question when no other log can turn up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import Connection, delete
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.passage_tables import camera_progress
from endgrain.ingest.passages import PassageRecord


@dataclass(frozen=True)
class Progress:
    """Times are Unix times."""

    known_until: float | None = 0
    """Every passage up to then is in the spool or `in_view`. None is the present, while a stream is down."""
    in_view: Sequence[PassageRecord] = ()
    held: Sequence[UUID] = ()
    """Of those, the ones whose frames have yet to be spooled."""
    backlog_until: float | None = None
    """The time of the latest file that is not live, and so is left out of `known_until`."""
    has_backlog: bool = False
    """Whether any such file has yet to be spooled."""
    is_down: bool = False


def note_progress(connection: Connection, camera: str, progress: Progress, now: float) -> None:
    known_until = now if progress.known_until is None else progress.known_until
    backlog_until = progress.backlog_until if progress.has_backlog else None
    values = {
        "known_until": datetime.fromtimestamp(known_until, UTC),
        "held": list(progress.held),
        "backlog_until": None if backlog_until is None else datetime.fromtimestamp(backlog_until, UTC),
        "is_down": progress.is_down,
    }
    connection.execute(
        insert(camera_progress)
        .values(camera=camera, **values)
        .on_conflict_do_update(index_elements=["camera"], set_=values)
    )


def forget_progress(connection: Connection, camera: str) -> None:
    connection.execute(delete(camera_progress).where(camera_progress.c.camera == camera))

"""How commands reach the system."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from endgrain.cli.output import progress, say
from endgrain.running.settings import Settings, load_settings

if TYPE_CHECKING:
    from sqlalchemy import ColumnElement

    from endgrain.local.system import System
    from endgrain.servers.backend import Backend


def home_system(settings: Settings | None = None) -> "System":
    from endgrain.local.system import System

    return System(settings or load_settings(), say)


def await_results(backend: "Backend", photo_ids: Sequence[int], activity: str = "Matching") -> None:
    from endgrain.db.database import among
    from endgrain.db.tables import photos

    await_photos(backend, among(photos.c.id, photo_ids), activity)


def await_photos(backend: "Backend", which: "ColumnElement[bool]", activity: str = "Matching") -> None:
    from endgrain.backlog.waiting import unfinished_among

    with progress() as bars:
        bar, most = bars.add_task(activity, total=None), 0
        for unfinished in unfinished_among(backend, which):
            most = max(most, unfinished)
            bars.update(bar, total=most, completed=most - unfinished)


def await_reprocessing(backend: "Backend") -> None:
    from endgrain.backlog.reprocess import BEING_REPROCESSED, count_outdated, queue_outdated
    from endgrain.backlog.waiting import unfinished_among, unfinished_counts

    with backend.database.snapshot() as connection:
        outdated = count_outdated(connection)
    with progress() as bars:
        bar = bars.add_task("Reprocessing", total=outdated, visible=outdated > 0)
        for batch in queue_outdated(backend):
            list(unfinished_counts(backend, batch))
            with backend.database.snapshot() as connection:
                bars.update(bar, completed=outdated - count_outdated(connection))
        list(unfinished_among(backend, BEING_REPROCESSED))


def warn_of_outdated(count: int) -> None:
    if count:
        say(
            f"{count} earlier photos are being read again by new models, so links may still come. "
            "`endgrain reprocess` waits for them.",
            "yellow",
        )

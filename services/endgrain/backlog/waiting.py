"""Waiting for photos to get their results."""

import time
from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement

from endgrain.basics.errors import EndgrainError
from endgrain.db.database import among
from endgrain.db.tables import photos
from endgrain.queues import jobs
from endgrain.queues.steps import Step
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend


def unfinished_counts(backend: Backend, photo_ids: Collection[int]) -> Iterator[int]:
    return unfinished_among(backend, among(photos.c.id, photo_ids))


def unfinished_among(backend: Backend, which: ColumnElement[bool]) -> Iterator[int]:
    """Yields how many of the photos are unfinished, until none is. Gives up if no work is being done."""
    patience = backend.settings.patience_seconds

    def look() -> tuple[int, dict[Step, int], bool]:
        with backend.database.snapshot() as connection:
            return (
                jobs.count_unfinished(connection, which),
                jobs.backlog(connection),
                jobs.any_in_hand(connection),
            )

    last_backlog, last_activity = None, time.monotonic()
    while True:
        unfinished, backlog, in_hand = patiently(look, patience)
        yield unfinished
        if unfinished == 0:
            return
        if in_hand or backlog != last_backlog:
            last_backlog, last_activity = backlog, time.monotonic()
        elif time.monotonic() - last_activity > patience:
            queues = ", ".join(step for step, count in backlog.items() if count)
            raise EndgrainError(
                f"No worker has taken a photo for {patience:g} s; {unfinished} are stored and still wait "
                f"for: {queues}. See `endgrain doctor`."
            )
        time.sleep(min(0.05 + unfinished / 100, 1))

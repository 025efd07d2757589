"""The jobs that a worker takes at one time."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from endgrain.queues.claims import is_overtaken
from endgrain.queues.steps import Step, Urgency

BATCH_PHOTOS = 16
"""By then a batch's own cost is under a millisecond a photo."""
BATCH_SECONDS = 1.0
"""So that slow photos, such as piles, are shared among the workers and stay far from a task's time limit."""


@dataclass(frozen=True)
class Batch:
    connection: Connection
    urgency: Urgency
    photo_ids: Sequence[int]

    def __iter__(self) -> Iterator[int]:
        """It ends early when its time is up, or when a more urgent photo has come."""
        deadline = time.monotonic() + BATCH_SECONDS
        for number, photo_id in enumerate(self.photo_ids):
            if number and (time.monotonic() > deadline or is_overtaken(self.connection, self.urgency)):
                return
            yield photo_id


NextSteps = Mapping[int, Step | None]
"""By photo. None is done, and a photo that is left out goes back to its lane."""
Work = Callable[[Connection, Batch], NextSteps]
"""Does a step inside the given transaction."""


def one_by_one(work: Callable[[Connection, int], Step | None]) -> Work:
    return lambda connection, batch: {photo_id: work(connection, photo_id) for photo_id in batch}

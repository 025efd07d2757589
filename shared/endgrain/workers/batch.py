"""The jobs that a worker takes at one time."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from endgrain.queues.claims import is_overtaken
from endgrain.queues.steps import Step, Urgency

BATCH_PHOTOS = 16
"""By then a batch's own cost is under a millisecond a photo."""
BATCH_SECONDS = 0.5
"""An organisation's turn. The photo or face that is in hand by then is finished."""


@dataclass(frozen=True)
class Batch:
    connection: Connection
    urgency: Urgency
    photo_ids: Sequence[int]
    began: float = field(default_factory=time.monotonic)

    def __iter__(self) -> Iterator[int]:
        """It ends early when the turn is over, but never before its first photo."""
        for number, photo_id in enumerate(self.photo_ids):
            if number and self.is_over():
                return
            yield photo_id

    def is_over(self) -> bool:
        """Its time is up, or a more urgent photo is on its way."""
        return time.monotonic() > self.began + BATCH_SECONDS or is_overtaken(self.connection, self.urgency)


NextSteps = Mapping[int, Step | None]
"""By photo. None is done, and a photo that is left out goes back to its lane."""
Work = Callable[[Connection, Batch], NextSteps]
"""Does a step inside the given transaction."""


def one_by_one(work: Callable[[Connection, int], Step | None]) -> Work:
    return lambda connection, batch: {photo_id: work(connection, photo_id) for photo_id in batch}

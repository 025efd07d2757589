"""When a frame was taken, by this machine's clock. An error of one log's time would name its neighbour."""

from contextlib import suppress
from pathlib import Path

ROUNDING_SECONDS = 1.2
"""Some file systems and buckets round a file's time down to a second."""
STEADY_SECONDS = 0.3


class FileClock:
    """A file's time is by the clock of its camera, share or bucket, which may drift.

    The listings say when the file really appeared. Where the two differ, either that clock is wrong or the
    file came late. Only a wrong clock errs by the same amount again, for a later file.
    """

    def __init__(self, memory: Path) -> None:
        self._memory, self._offset = memory, 0.0
        self._suspected: tuple[float, float] | None = None
        with suppress(OSError, ValueError):
            self._offset = float(memory.read_text())

    def time_of(self, modified: float, after: float, before: float) -> float:
        """For a file that appeared between `after` and `before`. Give the oldest file first."""
        expected = modified + self._offset
        nearest = min(max(expected, after), before)
        if abs(nearest - expected) <= ROUNDING_SECONDS:
            return nearest
        offset = nearest - modified
        if self._suspected is None or abs(offset - self._suspected[1]) > STEADY_SECONDS:
            self._suspected = modified, offset
        elif modified - self._suspected[0] > ROUNDING_SECONDS:
            self._learn(offset)
            return nearest
        return min(expected, before)

    def _learn(self, offset: float) -> None:
        """It is kept on disk for the files that gather while the service is down."""
        self._offset, self._suspected = offset, None
        with suppress(OSError):
            self._memory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._memory.write_text(str(offset))


class StreamClock:
    """Frames queue up behind a stalled network or a busy reader. Their own stamps show by how much."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._was_idle = False
        self._lag = 0.0

    def time_of(self, stamp: float | None, asked: float, arrived: float) -> float:
        """`asked` is when the reader began to wait for this frame."""
        if stamp is None or self._last is None or stamp <= self._last[0]:
            self._lag = 0
        else:
            interval = stamp - self._last[0]
            is_idle = interval / 2 < arrived - asked < 2 * interval  # a longer wait is a stall
            self._lag = max(0, self._lag + arrived - self._last[1] - interval)
            if is_idle and self._was_idle:  # so nothing is queued
                self._lag = 0
            self._was_idle = is_idle
        self._last = None if stamp is None else (stamp, arrived)
        return arrived - self._lag

"""The ingest service's duties each run in a thread, so that a hung share stops only its own camera."""

import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import structlog

from endgrain.basics.errors import EndgrainError, LastingProblem, LoginRefused

journal = structlog.get_logger(__name__)

RETRY_SECONDS = 1
"""From the start of a try that failed, so that a connection which had lasted is made again at once."""
LASTING_PAUSES = (1, 2, 5, 10, 30)
LOGIN_PAUSES = (15, 600, 1800)
"""Cameras lock a client out after about five failed logins. These allow three in any half hour."""


class Repeater(Thread):
    """Does one thing again and again, whatever goes wrong. The journal hears of each new problem once.

    Refused logins are noted in `refusals_file`, or a service that keeps restarting would be locked out.
    """

    def __init__(
        self,
        duty: str,
        action: Callable[[], object],
        pause: float,
        stopping: Event,
        refusals_file: Path | None = None,
        **context: str,
    ) -> None:
        super().__init__(name=duty, daemon=True)
        self._action, self._pause, self._stopping = action, pause, stopping
        self._context, self._refusals_file = {"duty": duty, **context}, refusals_file
        self.problem: str | None = None
        self._failures = Counter[Sequence[float]]()
        """Since the last success, by the pauses that follow them."""

    def succeeded(self) -> None:
        if self.problem is not None:
            journal.info("recovered", **self._context)
        if self._refusals_file and self._failures[LOGIN_PAUSES]:
            with suppress(OSError):
                self._refusals_file.unlink()
        self.problem = None
        self._failures.clear()

    def run(self) -> None:
        self._stopping.wait(self._resume())
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._action()
            except Exception as error:
                is_foreseen = isinstance(error, EndgrainError | OSError)
                if str(error) != self.problem:
                    journal.warning("problem", error=str(error), exc_info=not is_foreseen, **self._context)
                self.problem = str(error)
                self._stopping.wait(max(self._pause, self._pause_after(error, began)))
            else:
                self.succeeded()
                self._stopping.wait(self._pause)

    def _pause_after(self, error: Exception, began: float) -> float:
        if not isinstance(error, LastingProblem):
            return began + RETRY_SECONDS - time.monotonic()
        pauses = LOGIN_PAUSES if isinstance(error, LoginRefused) else LASTING_PAUSES
        self._failures[pauses] += 1
        if self._refusals_file and isinstance(error, LoginRefused):
            with suppress(OSError):  # on a full disk the pause must still be kept
                self._refusals_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._refusals_file.write_text(json.dumps([self._failures[pauses], time.time(), str(error)]))
        return self._latest_of(pauses)

    def _resume(self) -> float:
        """Takes up the refusals from before a restart, and gives what is left of their pause."""
        if self._refusals_file:
            with suppress(OSError, ValueError):
                count, refused_at, self.problem = json.loads(self._refusals_file.read_text())
                self._failures[LOGIN_PAUSES] = count
                return max(self._latest_of(LOGIN_PAUSES) - max(time.time() - float(refused_at), 0), 0)
        return 0

    def _latest_of(self, pauses: Sequence[float]) -> float:
        return pauses[min(self._failures[pauses], len(pauses)) - 1]

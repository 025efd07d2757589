"""The ingest service's duties each run in a thread, so that a hung share stops only its own camera."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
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
    """Does one thing again and again, whatever goes wrong. The journal hears of each new problem once."""

    def __init__(
        self, duty: str, action: Callable[[], object], pause: float, stopping: Event, **context: str
    ) -> None:
        super().__init__(name=duty, daemon=True)
        self._action, self._pause, self._stopping = action, pause, stopping
        self._context = {"duty": duty, **context}
        self.problem: str | None = None
        self._failures = Counter[Sequence[float]]()
        """Since the last success, by the pauses that follow them."""

    def succeeded(self) -> None:
        if self.problem is not None:
            journal.info("recovered", **self._context)
        self.problem = None
        self._failures.clear()

    def run(self) -> None:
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
        return pauses[min(self._failures[pauses], len(pauses)) - 1]

"""The ingest service's duties each run in a thread, so that a hung share stops only its own camera."""

from collections.abc import Callable
from threading import Event, Thread

import structlog

from endgrain.basics.errors import EndgrainError

journal = structlog.get_logger(__name__)

PAUSE_AFTER_ERROR_SECONDS = 1


class Repeater(Thread):
    """Does one thing again and again, whatever goes wrong. The journal hears of each new problem once."""

    def __init__(
        self, duty: str, action: Callable[[], object], pause: float, stopping: Event, **context: str
    ) -> None:
        super().__init__(name=duty, daemon=True)
        self._action, self._pause, self._stopping = action, pause, stopping
        self._context = {"duty": duty, **context}
        self.problem: str | None = None

    def succeeded(self) -> None:
        if self.problem is not None:
            journal.info("recovered", **self._context)
        self.problem = None

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._action()
            except Exception as error:
                is_foreseen = isinstance(error, EndgrainError | OSError)
                if str(error) != self.problem:
                    journal.warning("problem", error=str(error), exc_info=not is_foreseen, **self._context)
                self.problem = str(error)
                self._stopping.wait(max(self._pause, PAUSE_AFTER_ERROR_SECONDS))
            else:
                self.succeeded()
                self._stopping.wait(self._pause)

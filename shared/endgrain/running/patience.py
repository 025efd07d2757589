"""Riding out a server's outage, and noticing one that hangs."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock, Thread
from typing import Generic, TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from endgrain.basics.errors import ServerUnavailable

Result = TypeVar("Result")

PAUSE_SECONDS = 0.1
PROBE_SECONDS = 3.0


def patiently(action: Callable[[], Result], seconds: float) -> Result:
    """Repeat `action` while a server is unavailable, and raise its last error after `seconds`."""
    is_outage = retry_if_exception_type(ServerUnavailable)
    return Retrying(
        stop=stop_after_delay(seconds), wait=wait_fixed(PAUSE_SECONDS), retry=is_outage, reraise=True
    )(action)


class Probe(Generic[Result]):
    """Asks a server something, with a deadline. A paused one keeps its connections open and says nothing.

    Callers share the call that is under way, so a hung server holds only one thread.
    """

    def __init__(self, server: str, ask: Callable[[], Result], seconds: float = PROBE_SECONDS) -> None:
        self._server, self._ask, self._seconds = server, ask, seconds
        self._lock = Lock()
        self._call: tuple[Future[Result], float] | None = None

    def __call__(self) -> Result:
        with self._lock:
            if self._call is None or self._call[0].done():
                self._call = Future(), time.monotonic() + self._seconds
                Thread(target=self._run, args=(self._call[0],), daemon=True).start()
            answer, deadline = self._call
        try:
            return answer.result(deadline - time.monotonic())
        except TimeoutError:
            raise ServerUnavailable(f"{self._server} has not answered for {self._seconds:g} s.") from None

    def _run(self, answer: Future[Result]) -> None:
        try:
            answer.set_result(self._ask())
        except Exception as error:
            answer.set_exception(error)

"""Waiting for scanned logs' answers. One thread looks for all, so that a backlog costs little CPU."""

import asyncio
import time
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress

import structlog

from endgrain.custody.line.answering import answer_or_rest
from endgrain.custody.line.asking import answered_among
from endgrain.db.database import Database

journal = structlog.get_logger(__name__)

POLL_SECONDS = 0.03


class AwaitedLogs:
    def __init__(self, database: Database) -> None:
        self._database, self._thread = database, ThreadPoolExecutor(1, "awaited logs")
        self._awaited: dict[Future[None], int] = {}

    async def wait(self, number: int, seconds: float) -> None:
        """It also returns when a look fails, and the caller's own look then meets any error of its log."""
        woken = Future[None]()
        self._awaited[woken] = number
        self._thread.submit(self._watch_until, woken)
        try:
            await asyncio.wait([asyncio.wrap_future(woken)], timeout=seconds)
        finally:
            woken.cancel()
            del self._awaited[woken]

    def _watch_until(self, last: Future[None]) -> None:
        while not last.done():
            time.sleep(POLL_SECONDS)
            awaited = self._awaited.copy()
            over = numbers = set(awaited.values())
            try:
                answer_or_rest(self._database, numbers)
                with self._database.snapshot() as connection:
                    over = answered_among(connection, numbers)
            except Exception as error:
                journal.warning("awaited logs", error=str(error))
            for woken, number in awaited.items():
                if number in over:
                    with suppress(InvalidStateError):  # its time has just run out
                        woken.set_result(None)

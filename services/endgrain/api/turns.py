"""Requests that hold photos take turns, so that they use up neither the threads nor the memory."""

import ctypes
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from threading import Condition
from typing import Any

import anyio
from fastapi import Depends, Request
from starlette.formparsers import MultiPartParser

from endgrain.basics.errors import ServerUnavailable
from endgrain.custody.answers.costly import LIGHT_FILE_BYTES, TooCostly, Work, ask_worker, do_here
from endgrain.imaging.cost import LIGHT_BYTES
from endgrain.running.disks import allow_many_files
from endgrain.servers.backend import Backend

MEMORY_BYTES = 560_000_000
"""For all photos in hand. With the process's own, that stays under 1 GB."""
LINE_BYTES = 120_000_000
"""For the line's frames, which wait for no other request's memory."""
SPOOLED_BYTES = 16_000
"""Of each uploaded file, so much stays in memory. A request may hold a thousand."""
DRAWING_BYTES = 16
"""For each pixel of a picture that is drawn."""
M_MMAP_THRESHOLD = -3


class Memory:
    def __init__(self, byte_count: int) -> None:
        self._all, self._free, self._changed = byte_count, byte_count, Condition()

    @contextmanager
    def claim(self, byte_count: int, seconds: float) -> Iterator[None]:
        share = min(byte_count, self._all)
        with self._changed:
            if not self._changed.wait_for(lambda: self._free >= share, seconds):
                raise ServerUnavailable("Other requests hold all the memory.")
            self._free -= share
        try:
            yield
        finally:
            with self._changed:
                self._free += share
                self._changed.notify_all()


MEMORY, LINE_MEMORY = Memory(MEMORY_BYTES), Memory(LINE_BYTES)


def within_memory(backend: Backend, side: int, work: Work, *arguments: object) -> bytes:
    """`work` decodes an original at `side`, and may draw a picture of that size."""
    share = LIGHT_FILE_BYTES + LIGHT_BYTES + DRAWING_BYTES * side**2
    with suppress(TooCostly), MEMORY.claim(share, backend.settings.patience_seconds):
        return do_here(backend, side, work, *arguments)
    return ask_worker(backend, work, *arguments)


@asynccontextmanager
async def in_turn(request: Request, kind: str, at_once: int) -> AsyncIterator[None]:
    """A request that waits for its turn holds no thread and no connection."""
    state = request.app.state
    seats = state.turns.setdefault(kind, anyio.Semaphore(at_once))
    try:
        with anyio.fail_after(state.backend.settings.patience_seconds):
            await seats.acquire()
    except TimeoutError:
        raise ServerUnavailable(f"Too many {kind} are waiting.") from None
    try:
        yield
    finally:
        seats.release()


def turn(kind: str, at_once: int) -> Any:
    """The same as a route's dependency."""

    async def taking(request: Request) -> AsyncIterator[None]:
        async with in_turn(request, kind, at_once):
            yield

    return Depends(taking, scope="function")


UPLOADING, SEARCHING, DRAWING = turn("uploads", 3), turn("searches", 2), turn("pictures", 2)
DOWNLOADING, REPORTING = turn("downloads", 2), turn("reports", 2)


def keep_process_small() -> None:
    MultiPartParser.spool_max_size = SPOOLED_BYTES
    allow_many_files()
    # Left alone, glibc keeps what each thread has freed of its largest picture.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 20)

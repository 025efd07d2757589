"""Setting a process up to work on one photo after another."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
"""glibc's numbers for these settings."""
HEAP_BLOCK_BYTES, KEPT_BYTES = 32 << 20, 256 << 20
"""The largest block that comes from the heap, and the free heap that is kept. Set by hand, to hold a photo's
arrays."""
MANY_FACES = 8
MOST_THREADS = 4
"""From so many faces on, a photo's work is shared among up to so many threads. Set by hand: threads cost time
to start, and other workers need the cores."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def tune_process(threads: int) -> None:
    cv2.setNumThreads(threads)
    # Left alone, BLAS takes every core for each small product, and doubles a photo's processor time.
    threadpool_limits(threads, user_api="blas")
    # Left alone, glibc gives each photo's arrays back, and faulting them in again takes a fifth of the time.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_BYTES)
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
    mallopt(M_ARENA_MAX, 1)  # so that this holds for every thread


def face_threads() -> int:
    return min(MOST_THREADS, len(os.sched_getaffinity(0)))


def for_each_face(work: Callable[[Item], Result], faces: Sequence[Item]) -> list[Result]:
    """Workers share out single photos, but a pile is one photo, so its faces are shared among threads."""
    return [work(face) for face in faces] if len(faces) < MANY_FACES else in_threads(work, faces)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(face_threads()) as threads:
        return list(threads.map(work, items))


def give_back_memory() -> None:
    ctypes.CDLL(None).malloc_trim(0)

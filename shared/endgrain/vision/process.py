"""Setting a process up to work on one photo after another."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MANY_FACES = 8
MOST_THREADS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def tune_process(threads: int) -> None:
    cv2.setNumThreads(threads)
    # Left alone, BLAS takes every core for each small product, and doubles a photo's processor time.
    threadpool_limits(threads, user_api="blas")
    # Left alone, glibc gives each photo's arrays back, and faulting them in again takes a fifth of the time.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, 32 << 20)
    mallopt(M_TRIM_THRESHOLD, 256 << 20)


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

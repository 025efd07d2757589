"""Setting a process up to work on one photo after another."""

import ctypes

import cv2
from threadpoolctl import threadpool_limits

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def tune_process(threads: int) -> None:
    cv2.setNumThreads(threads)
    # Left alone, BLAS takes every core for each small product, and doubles a photo's processor time.
    threadpool_limits(threads, user_api="blas")
    # Left alone, glibc gives each photo's arrays back, and faulting them in again takes a fifth of the time.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, 32 << 20)
    mallopt(M_TRIM_THRESHOLD, 256 << 20)


def give_back_memory() -> None:
    ctypes.CDLL(None).malloc_trim(0)

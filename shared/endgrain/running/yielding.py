"""Leaving the CPU to the line.

Linux gives each thread a niceness of its own, which the threads that it starts inherit. So a process can
compute at a low priority, and still take its locks at the usual one, where nobody waits long for them.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import get_native_id
from typing import ParamSpec, TypeVar

NICENESS = 10
"""Such a thread gets about a tenth of a core that another wants, so it is never starved."""

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def yielding(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    return yielding_threads(1).submit(work, *args, **kwargs).result()


@cache
def yielding_threads(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, initializer=_lower_priority)


def _lower_priority() -> None:
    """Counted from the main thread's, since a thread that already yields may have started this one."""
    os.setpriority(os.PRIO_PROCESS, get_native_id(), os.getpriority(os.PRIO_PROCESS, os.getpid()) + NICENESS)

"""Riding out a server's outage."""

import time
from collections.abc import Callable
from typing import TypeVar

from endgrain.errors import ServerUnavailable

Result = TypeVar("Result")

PAUSE_SECONDS = 0.1


def patiently(action: Callable[[], Result], seconds: float) -> Result:
    """Repeat `action` while a server is unavailable, and raise its last error after `seconds`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except ServerUnavailable:
            if time.monotonic() >= deadline:
                raise
            time.sleep(PAUSE_SECONDS)

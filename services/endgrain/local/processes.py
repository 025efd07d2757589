"""Finding and ending the processes of one home, and no others."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from endgrain.local.home import Home
from endgrain.local.supervisor import STOP_SECONDS


def belongs(home: Home, supervisor_pid: int, pid: int) -> bool:
    """Process ids are reused, so the process must be in the supervisor's session and work in the home."""
    try:
        if os.getsid(pid) != supervisor_pid:
            return False
        return Path(psutil.Process(pid).cwd()).is_relative_to(home.root)
    except (ProcessLookupError, psutil.Error):
        return False


def end_all(home: Home, supervisor_pid: int) -> bool:
    """Ask the supervisor, then whatever it left behind if it was killed. Returns whether anything ran."""

    def members() -> list[int]:
        return [pid for pid in psutil.pids() if belongs(home, supervisor_pid, pid)]

    def end(pids: list[int], how: signal.Signals, seconds: float) -> None:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, how)
        deadline = time.monotonic() + seconds
        while set(pids) & set(members()) and time.monotonic() < deadline:
            time.sleep(0.05)

    found = members()
    end([pid for pid in found if pid == supervisor_pid], signal.SIGTERM, 3 * STOP_SECONDS)
    end(members(), signal.SIGTERM, STOP_SECONDS)
    end(members(), signal.SIGKILL, STOP_SECONDS)
    return bool(found)

"""How long each command and each API route that only reads takes, at two sizes of a site."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
from homes import fresh_system

from harness import User

BARE_SCRIPT = "import sqlalchemy, typer; typer.run(lambda: None)"
REPEATS = 3


def _quickest(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(REPEATS))


def _times(user: User, folder: Path) -> dict[str, float]:
    log = user.json("trace", folder)[0]["faces"][0]["log"]
    commands = [["--help"], ["status"], ["custody", log], ["photos"], ["search"], ["flags"], ["models"]]
    times = {command[0]: _quickest(partial(user.run, *command)) for command in commands}
    settings = user.system().connect().settings
    with httpx.Client(
        base_url=settings.api_url, headers={"Authorization": f"Bearer {settings.api_token}"}
    ) as api:
        for path, methods in api.get("/api/openapi.json").json()["paths"].items():
            asked = path.replace("{log}", log).replace("{photo}", "1").replace("{face}", "1")
            if "get" in methods and "{" not in asked and "stream" not in asked and api.get(asked).is_success:
                times[f"GET {path}"] = _quickest(partial(api.get, asked))
    return times


def command_times(small: Path, large: Path) -> dict[str, object]:
    """Seconds after `small` has been traced, and after `large` too; slowest first."""
    bare = _quickest(partial(subprocess.run, [sys.executable, "-c", BARE_SCRIPT], check=True))
    with fresh_system() as (user, _):
        before, after = _times(user, small), _times(user, large)
    return {
        "against_a_bare_script": {
            name: round(after[name] / bare, 2) for name in ("--help", "status", "custody")
        },
        "seconds": {
            name: [round(times[name], 3) for times in (before, after)]
            for name in sorted(before.keys() & after.keys(), key=after.__getitem__, reverse=True)
        },
    }

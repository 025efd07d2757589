"""How long each command and API route takes, with a small folder and then with a large one besides."""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from homes import fresh_system
from typer.main import get_group

from endgrain.cli.app import app
from harness import User

BARE_SCRIPT = "import sqlalchemy, typer; typer.run(lambda: None)"
AT_START = ("--help", "status", "custody")
REPEATS = 5
TAGS_A_PHOTO = 100
COMMANDS = """
ingest {folder}/forest --stage forest --site ridge --wait
ingest {folder}/sawmill --stage sawmill --delivery load --wait
import sites {scratch}/sites.csv
import logs {scratch}/logs.csv
segment {folder}/sawmill
compare {photo} {photo}
search --photo {photo}
search
photos
flags
sites
deliveries
reconcile load
tag 1
review list
export csv
export eudr
export epcis
export statement --delivery load
totals month
allowances
statement --delivery load
suppliers
spot-checks
proposal list
site waiting
layer import {scratch}/reserve.geojson --kind protected
layer list
delivery unload load
delivery unloadings
delivery stop
close --delivery load --dry-run
close --delivery load --yes --why timing
closing list
closing show --delivery load
closing download {scratch}/statement-{size}.zip --delivery load
closing reopen --delivery load --why timing
staff list
species
tally --delivery load
measure {photo}
marker {scratch}/marker-{size}.pdf
dossier {scratch}/{size}.zip --delivery load
verify-dossier {scratch}/{size}.zip --key {key}
key
history
audit
console
token list
models
backup {scratch}/backup
doctor
verify
retry
reprocess
"""
Timing = tuple[str, float]


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The quickest of the repeats."""

    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def _commands(user: User, **places: object) -> Iterator[Timing]:
    for line in COMMANDS.strip().splitlines():
        yield line, _seconds(partial(user.run, *(word.format(**places) for word in shlex.split(line))))


def _routes(api: httpx.Client, log: str, photo: Path, logs: Path) -> Iterator[Timing]:
    def timed(method: str, route: str, path: str | None = None, **given: Any) -> Timing:
        ask = partial(api.request, method, path or route, **given)
        return f"{method} {route}", _seconds(lambda: ask().raise_for_status(), 3 if method == "GET" else 1)

    places = {"log": log, "photo": 1, "face": 1, "other": 2, "form": "csv"}
    places |= {"number": 1, "scan": 1, "job": 1}
    names = {"/site": {"name": "ridge"}, "/tag": {"name": "1"}, "/delivery": {"name": "load"}}
    names["/closings/preview"] = {"delivery": "load"}
    for route, methods in api.get("/openapi.json").json()["paths"].items():
        if "get" in methods and not route.endswith("stream"):
            route = route.removeprefix("/api")
            path, query = route.format(**places), (names | {"/dossier": {"log": log}}).get(route)
            if api.get(path, params=query).is_success:
                yield timed("GET", route, path, params=query)
    picture, why = photo.read_bytes(), {"why": "timing"}
    yield timed("POST", "/search", files={"file": picture})
    yield timed("POST", "/imports", data={"kind": "logs"}, files={"file": (logs.name, logs.read_bytes())})
    yield timed("PATCH", "/site", json={"name": "ridge", "permit": log})
    yield timed("PATCH", "/delivery", json={"name": "load", "vehicle": log})
    yield timed("PATCH", "/tag", json={"tag": "1", "species": log})
    yield timed("POST", "/reviews", json={"action": "reject", "face": 1, "log": log, **why})
    latest = api.get("/reviews").json()["items"][0]["id"]
    yield timed("POST", "/reviews/{number}/undo", f"/reviews/{latest}/undo", json=why)
    yield timed("POST", "/tokens", json={"name": log, "role": "auditor"})
    yield timed("POST", "/photos", data={"stage": "disc"}, files={"files": picture + b"\0"})


def _times(user: User, folder: Path, scratch: Path) -> dict[str, float]:
    photos = sorted(folder.glob("sawmill/*"))
    (scratch / "sites.csv").write_text("site,country,latitude,longitude\nridge,SE,59.3,18.1\n")
    (scratch / "logs.csv").write_text("tag\n" + "".join(f"{n}\n" for n in range(TAGS_A_PHOTO * len(photos))))
    reserve = {"type": "Polygon", "coordinates": [[[18, 59], [18.2, 59], [18.2, 59.2], [18, 59]]]}
    (scratch / "reserve.geojson").write_text(json.dumps(reserve))
    key = user.json("key")[0]["key"]
    times = dict(_commands(user, folder=folder, scratch=scratch, photo=photos[0], size=len(photos), key=key))
    log = user.json("photos")[-1]["faces"][0]["log"]
    for command in (["--help"], ["status"], ["custody", log]):
        times[command[0]] = _seconds(partial(user.run, *command), REPEATS)
    settings = user.system().connect().settings
    login = {"Authorization": f"Bearer {settings.api_token}"}
    with httpx.Client(base_url=f"{settings.api_url}/api", headers=login, timeout=60) as api:
        return times | dict(_routes(api, log, photos[0], scratch / "logs.csv"))


def command_times(small: Path, large: Path) -> dict[str, object]:
    """Seconds with `small`, and then with `large` on the same site; slowest first."""
    with fresh_system() as (user, scratch):
        before, after = _times(user, small, scratch), _times(user, large, scratch)
        bare = _seconds(partial(subprocess.run, [sys.executable, "-c", BARE_SCRIPT], check=True), REPEATS)
    return {
        "against_a_bare_script": {name: round(after[name] / bare, 2) for name in AT_START},
        "seconds": {
            name: [round(times[name], 3) for times in (before, after)]
            for name in sorted(before.keys() & after.keys(), key=after.__getitem__, reverse=True)
        },
        "commands_not_timed": sorted(get_group(app).commands.keys() - {name.split()[0] for name in after}),
    }

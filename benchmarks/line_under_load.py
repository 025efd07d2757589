"""How long the line waits for a simulated log's answer: when all is calm, and under each of `loads.py`.

Each ratio is to the median delay when calm, in the same run. Memory is the peak of a process's own, which
leaves out the files that it maps. The API and the matcher run under a cap on their data segments, which
also counts what they have reserved and not touched. Run it on a machine that does nothing else.
"""

import itertools
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from threading import Event
from typing import Annotated

import httpx
import psutil
import typer
from homes import fresh_system
from loads import LOADS, USUAL, Others, Round

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.simulate.chain import log_photos
from harness import User, eventually, write_cameras

SEED = 41
SUPPLIERS = ("Nordskog", "Sydskog")
WARMING_LOGS = 6
"""Each worker process first loads its models."""
CAPPED = ("api", "matcher-1")
WATCHED = (*CAPPED, "api-jobs")


def write_photos(folder: Path, logs: int) -> None:
    for log in range(logs):
        if not (folder / f"{log}-sawmill.jpg").exists():
            for stage, data in log_photos(SEED, log, (Stage.FOREST, Stage.SAWMILL)):
                (folder / f"{log}-{stage}.jpg").write_bytes(data)


def client(user: User, name: str, role: str, *more: str) -> httpx.Client:
    token = user.run("token", "create", name, "--role", role, *more).stdout.strip()
    base_url = f"{user.system().connect().settings.api_url}/api"
    return httpx.Client(base_url=base_url, headers={"Authorization": f"Bearer {token}"}, timeout=900)


class Scanner:
    """It sends one end of each log, and never waits for one log before it sends the next."""

    def __init__(self, user: User, folder: Path, logs: int, pause: float) -> None:
        self._api, self._folder = client(user, "scanner", "camera"), folder
        self._logs, self._pause, self._sent = logs, pause, 0

    def delays(self, is_enough: Event | None = None, count: int = 0) -> list[float]:
        """Of at least `count` logs. It goes on until `is_enough`."""
        began, scans = time.monotonic(), []
        with ThreadPoolExecutor(100) as threads:
            while len(scans) < count or (is_enough and not is_enough.is_set()):
                scans.append(threads.submit(self._scan, self._sent))
                self._sent += 1
                time.sleep(max(0, began + len(scans) * self._pause - time.monotonic()))
        return [each.result() for each in scans]

    def _scan(self, number: int) -> float:
        """When the pictures run out, the logs come round again as new files."""
        picture = (self._folder / f"{number % self._logs}-sawmill.jpg").read_bytes() + str(number).encode()
        facts, began = {"camera": "infeed", "number": number, "wait": 60}, time.monotonic()
        while True:
            reply = self._api.post("/line/logs", data=facts, files={"files": ("end.jpg", picture)})
            if reply.raise_for_status().json()["final"]:
                return time.monotonic() - began


def processes_of(pid: int) -> list[psutil.Process]:
    return [service := psutil.Process(pid), *service.children()]


def cap_memory(user: User, megabytes: int) -> list[psutil.Process]:
    """Returns the processes. Past the cap, an allocation fails."""
    pids = user.pids()
    capped = [process for name in CAPPED for process in processes_of(pids[name])]
    for process in capped:
        process.rlimit(psutil.RLIMIT_DATA, (megabytes * 10**6,) * 2)
    return capped


def megabytes_of(processes: list[psutil.Process], kind: str) -> int:
    """Of the largest."""
    sizes = [0]
    for process in processes:
        with suppress(OSError, TypeError):  # it has just ended
            sizes.append(
                int(re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            )
    return max(sizes) * 1024 // 10**6


@contextmanager
def watching_memory(user: User) -> Iterator[dict[str, dict[str, int]]]:
    pids, done = user.pids(), Event()
    memory = {"peak_mb": dict.fromkeys(WATCHED, 0), "peak_against_cap_mb": dict.fromkeys(CAPPED, 0)}

    def watch() -> None:
        for tick in itertools.count():
            if tick % 10 == 0:  # listing them takes CPU from the line
                processes = {name: processes_of(pids[name]) for name in WATCHED}
            for key, kind in (("peak_mb", "RssAnon"), ("peak_against_cap_mb", "VmData")):
                for name, peak in memory[key].items():
                    memory[key][name] = max(peak, megabytes_of(processes[name], kind))
            if done.wait(0.1):
                return

    with ThreadPoolExecutor(1) as thread:
        watcher = thread.submit(watch)
        try:
            yield memory
        finally:
            done.set()
        watcher.result()
    memory["last_mb"] = {name: megabytes_of(processes_of(pids[name]), "RssAnon") for name in WATCHED}


def keep_loading(once: Round, seconds: float, done: Event) -> dict[str, object]:
    """Returns how long a round took, and what the last one gave. A failure leaves the other loads to run."""
    began, rounds = time.monotonic(), 0
    try:
        while not rounds or time.monotonic() < began + seconds:
            given = once()
            rounds += 1
    except (httpx.HTTPError, RuntimeError) as error:
        return {"failed": str(error)}
    finally:
        done.set()
    return {"round_seconds": round((time.monotonic() - began) / rounds, 1), "gave": given}


def main(
    folder: Path,
    load: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(LOADS)}. Left out, the first {len(USUAL)}.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="A load is repeated for at least so long.")] = 15,
    pause: Annotated[float, typer.Option(help="Seconds between two logs.")] = 1,
    logs: Annotated[int, typer.Option(help="How many different logs the line has.")] = 300,
    bundle: Annotated[Path | None, typer.Option(help="A folder with real photos of a bundle.")] = None,
    cap: Annotated[int, typer.Option(help="MB for each process of the API and the matcher.")] = 1000,
    scale: Annotated[float, typer.Option(help="Of each load's full size, for a quick try.")] = 1,
) -> None:
    """`folder` keeps the simulated files between runs."""
    if unknown := set(load or ()) - LOADS.keys():
        raise typer.BadParameter(f"There is no load named {min(unknown)}.")
    chosen = load or [each.__name__ for each in USUAL] + ["bundle"] * bool(bundle)
    folder.mkdir(parents=True, exist_ok=True)
    write_photos(folder, logs)
    with fresh_system() as (user, _):
        capped = cap_memory(user, cap)
        write_cameras(user.home, infeed={})
        for name in SUPPLIERS:
            user.run("org", "add", name)
        suppliers = [client(user, name, "supplier", "--org", name) for name in SUPPLIERS]
        manager = client(user, "office", "manager")
        others = Others(user.system().connect(), manager, suppliers, folder, bundle, scale)
        rounds = {name: LOADS[name](others) for name in chosen}
        felled = [path for log in range(logs) if (path := folder / f"{log}-forest.jpg").exists()]
        files = [("files", path.read_bytes()) for path in felled]
        sent = manager.post("/photos", data={"stage": "forest"}, files=files).raise_for_status()
        list(unfinished_counts(others.backend, [each["id"] for each in sent.json()]))
        eventually(lambda: user.status()["cameras"])
        scanner = Scanner(user, folder, logs, pause)
        scanner.delays(count=WARMING_LOGS)
        with watching_memory(user) as memory:
            delays = scanner.delays(count=max(1, round(seconds / pause)))
        calm = median(delays)

        def report(name: str, delays: list[float], **more: object) -> None:
            ratios = {"median_ratio": median(delays) / calm, "worst_ratio": max(delays) / calm}
            figures = {
                key: round(each, 2) for key, each in {"median_seconds": median(delays), **ratios}.items()
            }
            print_json({"load": name, "logs": len(delays), **figures, **more})
            if not all(process.is_running() for process in capped):
                raise RuntimeError("A process of the API or the matcher has died under its cap.")

        report("calm", delays, **memory)
        has_failed = False
        for name, once in rounds.items():
            done = Event()
            with watching_memory(user) as memory, ThreadPoolExecutor(1) as beside:
                loading = beside.submit(keep_loading, once, seconds, done)
                delays = scanner.delays(done, count=1)
            report(name, delays, **loading.result(), **memory)
            has_failed |= "failed" in loading.result()
    raise typer.Exit(int(has_failed))


if __name__ == "__main__":
    typer.run(main)

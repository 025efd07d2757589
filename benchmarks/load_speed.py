"""One 12-megapixel photo of 80 faces against 40 photos of one face each, from upload to verdicts.

All are simulated, and each is searched against its forest photo. The single photos are sent together, so
they share the workers, which one photo cannot. Memory is that of the product's processes but the servers.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import httpx
import numpy as np
import psutil
import typer
from homes import fresh_system

from endgrain.backlog.waiting import unfinished_counts
from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.simulate.backdrops import conveyor, forest_floor
from endgrain.simulate.camera import photograph, to_jpeg
from endgrain.simulate.chain import FRAME
from endgrain.simulate.pile import Pile, felled_logs
from endgrain.simulate.weather import weather
from harness import User

SIZE = (4000, 3000)
SERVERS = ("postgres", "redis", "minio")


def main(faces: int = 80, singles: int = 40, seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    logs = felled_logs(rng, rng.uniform(240, 340, faces), side=400)
    ends = [log.cut for log in felled_logs(rng, [300] * singles, side=640)]
    aged = [replace(logs[n], cut=weather(rng, logs[n].cut, 0.5)) for n in rng.permutation(faces)]
    piles = [Pile(rng, each, 400 * faces**0.5) for each in (logs, aged)]
    pile, load = (to_jpeg(each.photograph(rng, each.camera(SIZE))) for each in piles)
    felled = [photograph(rng, cut, forest_floor(rng, FRAME)) for cut in ends]
    received = [photograph(rng, weather(rng, cut, 0.5), conveyor(rng, FRAME)) for cut in ends]
    with fresh_system() as (user, _):
        _run(user, Stage.FOREST, [pile, *felled])  # which also loads the models
        results = {
            "single photos": _run(user, Stage.SAWMILL, received),
            "load": _run(user, Stage.SAWMILL, [load]),
        }
    for name, result in results.items():
        print_json({"case": name, **result})
    print_json(
        {"load_over_singles": round(results["load"]["seconds"] / results["single photos"]["seconds"], 2)}
    )


def _run(user: User, stage: Stage, photos: list[bytes]) -> dict:
    backend = user.system().connect()
    headers = {"Authorization": f"Bearer {backend.settings.api_token}"}
    with httpx.Client(base_url=backend.settings.api_url, headers=headers, timeout=600) as api:
        with _peak_memory(user) as peaks:
            began, files = time.perf_counter(), [("files", ("photo.jpg", data)) for data in photos]
            receipts = api.post("/api/photos", files=files, data={"stage": stage}).raise_for_status().json()
            list(unfinished_counts(backend, [each["id"] for each in receipts]))
            seconds = time.perf_counter() - began
        found = [face for each in receipts for face in api.get(f"/api/photos/{each['id']}").json()["faces"]]
    return {"seconds": round(seconds, 1), "outcomes": Counter(face["outcome"] for face in found), **peaks}


@contextmanager
def _peak_memory(user: User) -> Iterator[dict[str, int]]:
    """The largest process's resident size, and all together with what they share counted once."""
    roots = [psutil.Process(pid) for name, pid in user.pids().items() if not name.startswith(SERVERS)]
    processes = [each for root in roots for each in (root, *root.children(recursive=True))]
    peaks, done = {"largest_process_mb": 0, "all_processes_mb": 0}, threading.Event()

    def watch() -> None:
        most = 0
        while not done.wait(0.05):
            with suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in processes]
                if (total := sum(sizes)) > most:  # shared pages are slow to count
                    most = total + 20e6
                    shares = sum(each.memory_full_info().pss for each in processes)
                    peaks["all_processes_mb"] = max(peaks["all_processes_mb"], round(shares / 1e6))
                peaks["largest_process_mb"] = max(peaks["largest_process_mb"], round(max(sizes) / 1e6))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


if __name__ == "__main__":
    typer.run(main)

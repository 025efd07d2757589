"""Feeds photos to a running system while killing its parts, and says what came of it."""

import io
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import redis
from PIL import Image
from sqlalchemy import func, select

from endgrain.db.tables import jobs, photos, templates
from endgrain.leaf_intake.photos import receive_leaf
from endgrain.queues.steps import Urgency
from endgrain.running.patience import patiently
from endgrain.simulate.chain import empty_scene, write_chain
from harness import SURFACE_STAGES, User, eventually, groups, write_cameras

FAULTS = (
    "vision",
    "vision process",
    "matcher",
    "ingest",
    "ingest command",
    "redis",
    "redis wiped",
    "postgres",
    "minio",
)
PATIENCE_SECONDS = 900


def write_photos(folder: Path, logs: int, total: int, seed: int) -> None:
    """Simulated logs in the forest and at the sawmill, filled up to `total` with distinct empty frames."""
    count = len(write_chain(folder, logs, seed, SURFACE_STAGES))
    scenes = [Image.open(io.BytesIO(empty_scene(seed + number))) for number in range(min(3, total - count))]
    for number in range(total - count):
        left, top = number % 97, number // 97
        empty = scenes[number % 3].crop((left, top, left + 640, top + 480))
        empty.save(folder / SURFACE_STAGES[number % 2] / f"empty-{number}.jpg")


@dataclass
class Outcome:
    results: dict[str, list[dict]]
    """Every result on record, by file name."""
    templates: int
    pauses: list[tuple[str, float]] = field(default_factory=list)
    """For each fault, the seconds until a photo sent after it had its result."""

    def statuses(self) -> Counter:
        return Counter(result["status"] for results in self.results.values() for result in results)

    def groups(self) -> set[frozenset]:
        faces = ((name, enumerate(results[0]["faces"])) for name, results in self.results.items())
        return groups({(name, n): face["log"] for name, found in faces for n, face in found if face["log"]})


class FaultRun:
    """Forest photos come by the `ingest` command. Sawmill photos come by a camera that removes them."""

    def __init__(self, user: User, folder: Path, scratch: Path, seed: int, leaf: bytes | None = None) -> None:
        self._user, self._leaf, self._chance = user, leaf, random.Random(seed)
        self._backend = user.system().connect()
        self._forest, self._sawmill = (sorted((folder / stage).iterdir()) for stage in SURFACE_STAGES)
        self._names = {path.name for path in self._forest + self._sawmill}
        self._inbox = scratch / "inbox"
        self._inbox.mkdir()
        write_cameras(user.home, line={"folder": str(self._inbox), "remove": True})

    def run(self, faults: list[str], on_pause=lambda fault, seconds: None) -> Outcome:
        probes = [path for path in self._sawmill if not path.name.startswith("empty")][: len(faults)]
        others = [path for path in self._sawmill if path not in probes]
        self._chance.shuffle(others)
        self._chance.shuffle(self._forest)
        rounds, pauses = max(len(faults), 1), []
        for number in range(rounds):
            mill = others[number::rounds]
            with self._ingest(self._forest[number::rounds]) as command:
                self._until(select(func.count()).where(photos.c.name == str(self._forest[number])))
                self._drop(mill[:3])
                if faults:
                    pauses.append((faults[number], self._strike(faults[number], command, probes[number])))
                    on_pause(*pauses[-1])
                self._drop(mill[3:])
                errors = command.communicate(timeout=PATIENCE_SECONDS)[1]
            if command.returncode == -signal.SIGKILL:
                self._user.run(*command.args[3:])  # as its user would
            else:
                assert command.returncode == 0, errors
            if mill:
                self._until(self._finished(mill[-1]))
            self._until(select(func.count() < 30).select_from(jobs))
        return self._outcome(pauses)

    def _ingest(self, paths: list[Path]) -> subprocess.Popen:
        return self._user.start("ingest", *paths, "--stage", "forest", "--bulk", "--json", quiet=True)

    def _drop(self, paths: list[Path]) -> None:
        for path in paths:
            shutil.copyfile(path, self._inbox / path.name)

    def _strike(self, fault: str, command: subprocess.Popen, probe: Path) -> float:
        if fault == "leaf":
            for _ in range(3):
                receive_leaf(self._backend, self._leaf, "leaf", urgency=Urgency.CAMERA)
        if fault != "ingest command":
            time.sleep(self._chance.uniform(0, 0.5))
        self._kill(fault, command)
        struck = time.monotonic()
        self._drop([probe])
        self._until(self._finished(probe))
        if fault == "leaf":
            leaf_id = receive_leaf(self._backend, self._leaf, "leaf", urgency=Urgency.CAMERA)
            self._until(select(photos.c.status == "done").where(photos.c.id == leaf_id))
        return time.monotonic() - struck

    def _kill(self, fault: str, command: subprocess.Popen) -> None:
        pids = self._user.pids()
        if fault == "ingest command":
            command.kill()
        elif fault == "redis wiped":
            with redis.Redis.from_url(self._backend.settings.redis_url) as queues:
                queues.flushall()
        elif fault == "vision process":
            self._chance.choice(psutil.Process(pids["vision"]).children(recursive=True)).kill()
        else:
            for name in [name for name in pids if name.startswith(fault)]:
                os.kill(pids[name], signal.SIGKILL)

    def _finished(self, path: Path):
        return select(func.count()).where(photos.c.name == f"line/{path.name}", photos.c.status != "pending")

    def _ask(self, query):
        def ask():
            with self._backend.database.connect() as connection:
                return connection.scalar(query)

        return patiently(ask, PATIENCE_SECONDS)

    def _until(self, query) -> None:
        eventually(lambda: self._ask(query), PATIENCE_SECONDS, pause=0.1)

    def _outcome(self, pauses: list[tuple[str, float]]) -> Outcome:
        eventually(lambda: not any(self._inbox.iterdir()), PATIENCE_SECONDS, pause=0.5)
        self._until(select(func.count() == 0).select_from(jobs))
        results = {name: [] for name in self._names}
        for result in self._user.json("photos"):
            results.get(Path(result["photo"]).name, []).append(result)
        write_cameras(self._user.home)
        return Outcome(results, self._ask(select(func.count()).select_from(templates)), pauses)

"""Two ways to drive the product: as a user through its command, and step by step without workers."""

import io
import json
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path

import psutil
from PIL import Image
from sqlalchemy import func, select, update

from endgrain.basics.domain import Stage
from endgrain.custody.answers.results import photo_results
from endgrain.db.tables import jobs
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.local.home import write_private
from endgrain.local.system import System
from endgrain.queues.claims import Rota
from endgrain.queues.steps import Lane, Step
from endgrain.running.settings import Settings
from endgrain.workers.attempt import attempt
from endgrain.workers.batch import one_by_one

SURFACE_STAGES = (Stage.FOREST, Stage.SAWMILL)


class User:
    """Runs `endgrain` in one home."""

    def __init__(self, home: Path, **settings: object) -> None:
        self.home = home
        self.environment = os.environ | {
            f"ENDGRAIN_{name.upper()}": str(value) for name, value in {"home": home, **settings}.items()
        }

    def start(self, *arguments, cwd=None, quiet=False) -> subprocess.Popen:
        return subprocess.Popen(
            [sys.executable, "-m", "endgrain.cli", *map(str, arguments)],
            env=self.environment,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if quiet else subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, status=0, cwd=None) -> subprocess.CompletedProcess:
        with self.start(*arguments, cwd=cwd) as process:
            try:
                output, errors = process.communicate(timeout=300)
            finally:
                process.kill()
        assert process.returncode == status, errors or output
        assert "Traceback" not in errors
        return subprocess.CompletedProcess(arguments, status, output, errors)

    def json(self, *arguments, **options) -> list[dict]:
        return [json.loads(line) for line in self.run(*arguments, "--json", **options).stdout.splitlines()]

    def status(self) -> dict:
        return self.json("status")[0]

    def pids(self) -> dict[str, int]:
        return {service.name: service.pid for service in self.system().services()}

    def system(self) -> System:
        return System(Settings(home=self.home))

    def processes(self) -> list[psutil.Process]:
        """Everything that works in the home, found without the product's help."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.home):
                    found.append(process)
        return found


class Bench:
    """Real servers and real steps, with the test deciding what runs when."""

    def __init__(self, backend) -> None:
        self.backend = backend

    def send(self, data: bytes, stage=Stage.FOREST, name="photo.jpg", **origin) -> int:
        return receive(self.backend, data, name, Origin(stage, **origin))

    def send_files(self, folder: Path, names) -> list[int]:
        return [self.send((folder / name).read_bytes(), Stage(name.split("/")[0]), name) for name in names]

    def rows(self, query) -> list:
        with self.backend.database.connect() as connection:
            return connection.execute(query).all()

    def jobs(self) -> list:
        return self.rows(select(jobs).order_by(jobs.c.photo_id))

    def results(self) -> list[dict]:
        with self.backend.database.snapshot() as connection:
            return [each.model_dump(mode="json") for each in photo_results(connection)]

    def start_with(self, **settings) -> None:
        """Puts settings in service, as a start does."""
        self.backend.in_service.follow(Settings(**settings))

    def workers(self) -> dict:
        """Fresh workers, as after a restart."""
        from endgrain.matcher.tasks import Matcher
        from endgrain.vision_worker.service import steps

        return steps(self.backend) | {Step.MATCH: Matcher(self.backend).match}

    def advance(self, photo_id: int, workers=None, backend=None):
        """One try at this photo's next step, ahead of its turn."""
        first = (
            select(func.min(jobs.c.queued_at) - timedelta(microseconds=1)).correlate(None).scalar_subquery()
        )
        with self.backend.database.transaction() as connection:
            job = connection.execute(
                update(jobs).where(jobs.c.photo_id == photo_id).values(queued_at=first).returning(jobs)
            ).one()
            before = select(func.max(jobs.c.organisation)).where(jobs.c.organisation < job.organisation)
            rota = Rota(connection.scalar(before) or "")
        lane = Lane.of(job.step, job.urgency)
        return attempt(backend or self.backend, lane, (workers or self.workers())[lane.step], rota=rota)

    def attempt(self, photo_id: int, work, backend=None):
        """The same, with `work(connection, photo_id)` for a step."""
        return self.advance(photo_id, dict.fromkeys(Step, one_by_one(work)), backend)

    def stepwise(self, seed=None):
        """Yields after each step. With a seed, jobs run in a random order, shared between two matchers."""
        chance, crews = random.Random(seed), cache(lambda crew: self.workers())
        while waiting := self.jobs():
            job, crew = (waiting[0], 0) if seed is None else (chance.choice(waiting), chance.choice([0, 1]))
            self.advance(job.photo_id, crews(crew))
            yield

    def finish(self, seed=None) -> list[dict]:
        for _ in self.stepwise(seed):
            pass
        return self.results()


def groups(log_of_photo: dict) -> set[frozenset]:
    together = defaultdict(set)
    for photo, log in log_of_photo.items():
        together[log].add(photo)
    return set(map(frozenset, together.values()))


def logs(results) -> dict[str, str]:
    return {result["photo"]: result["faces"][0]["log"] for result in results if result["stage"] != "leaf"}


def plain_picture(shade: int = 0, **options) -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (64, 48), (shade, 90, 40)).save(file, options.pop("format", "PNG"), **options)
    return file.getvalue()


def write_cameras(home: Path, **cameras: dict) -> None:
    """Sawmill cameras, unless they say otherwise."""
    lines = []
    for name, given in cameras.items():
        values = {"stage": "sawmill", "site": "Mill", "time_zone": "Europe/Stockholm"} | given
        lines += [f"[cameras.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in values.items())]
    write_private(home / "cameras.toml", "\n".join(lines))


def eventually(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value

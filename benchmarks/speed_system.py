"""A trial's photos through the whole system, and through the library alone."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

import numpy as np
import psutil
from homes import fresh_system
from sqlalchemy import select

from endgrain.backlog.waiting import unfinished_among
from endgrain.basics.domain import Stage
from endgrain.cli.intake import staged_files
from endgrain.cli.submitting import order_of, results_of
from endgrain.db.database import among
from endgrain.db.tables import photos
from endgrain.imaging.cost import check
from endgrain.imaging.decode import FIRST_SIDE, decode
from endgrain.ingest.bulk.batch import store_order
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.loads.diameters import measure_faces
from endgrain.loads.terms import Dimensions
from endgrain.matcher.watch import ONE_FACE_IN, impostor
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import Policy
from endgrain.pipelines import DEFAULT
from endgrain.queues.steps import Urgency
from endgrain.running.settings import cores
from endgrain.servers.backend import Backend
from endgrain.simulate.chain import log_photos
from endgrain.vision import placement
from harness import SURFACE_STAGES, User

FRAME_SECONDS = 2


def _warming() -> list[tuple[Stage, bytes]]:
    return [photo for number in range(3) for photo in log_photos(99, number, SURFACE_STAGES)]


def _core_seconds(user: User) -> Counter[str]:
    spent = Counter({"ingest command": time.process_time()})
    for name, pid in user.pids().items():
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                spent[name] += sum(process.cpu_times()[:4])
    return spent


def _await(backend: Backend, photo_ids: list[int]) -> None:
    list(unfinished_among(backend, among(photos.c.id, photo_ids)))


def through_the_system(trial: Path, frames: int) -> dict[str, object]:
    """As `trace` sends them, to a system that is running and has seen a few photos."""
    order = order_of(staged_files(trial))
    with fresh_system() as (user, _):
        backend = user.system().connect()
        _await(backend, [receive(backend, jpeg, "warming", Origin(stage)) for stage, jpeg in _warming()])
        before, began = _core_seconds(user), time.perf_counter()
        batch = photos.c.batch_id == (batch_id := store_order(backend, order, lambda: None, lambda: None))
        list(unfinished_among(backend, batch))
        seconds, spent = time.perf_counter() - began, _core_seconds(user) - before
        faces = [face for result in results_of(backend, batch_id) for face in result.faces[:1]]
        return {
            "photos_a_second": round(order.count / seconds, 2),
            "core_ms": {name: round(1000 * each / order.count, 1) for name, each in spent.most_common()},
            "matched": f"{sum(face.verdict == 'match' for face in faces)} of {order.count}",
            "seconds_to_a_verdict": _paced(backend, sorted(trial.glob("sawmill/*"))[:frames]),
        }


def _paced(backend: Backend, paths: list[Path]) -> dict[str, float]:
    sent = {}
    for path in paths:
        began = time.time()
        origin = Origin(Stage.SAWMILL, urgency=Urgency.CAMERA)
        sent[receive(backend, path.read_bytes() + b"\0", "frame", origin)] = (
            began  # or it would be a duplicate
        )
        time.sleep(max(0, began + FRAME_SECONDS - time.time()))
    _await(backend, list(sent))
    with backend.database.connect() as connection:
        rows = connection.execute(select(*photos.c["id", "finished_at"]).where(among(photos.c.id, sent)))
        waits = [row.finished_at.timestamp() - sent[row.id] for row in rows]
    return {f"{share}%": round(float(np.percentile(waits, share)), 2) for share in (50, 95) if waits}


def through_the_library(trial: Path) -> dict[str, float]:
    """Core milliseconds a photo. What the system spends beyond these is queue, database and storage.

    Every core does the same, as they are all busy in the system too, and slow each other down.
    """
    with ProcessPoolExecutor(cores(), get_context("spawn"), placement.configure, ("cpu", 1)) as processes:
        runs = list(processes.map(_library_alone, [trial] * cores()))
    return {name: round(mean(run[name] for run in runs), 1) for name in runs[0]}


def _library_alone(trial: Path) -> dict[str, float]:
    spent: Counter[str] = Counter()

    @contextmanager
    def timing(name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        spent[name] += time.process_time() - began

    own, warming = [(stage, path.read_bytes()) for path, _, stage in staged_files(trial)], _warming()
    gallery, templates = Gallery(), {}
    for number, (stage, data) in enumerate(warming + own):
        if number == len(warming):
            spent.clear()
        with timing("check"):
            check(data)
        with timing("segment"):
            first = decode(data, FIRST_SIDE)
            found = DEFAULT.find_faces(data, stage, first)
        with timing("look for a marker"):
            measure_faces(data, [face.polygon for face in found], Dimensions(), first=first)
        with timing("embed"):
            made = DEFAULT.make_templates([face.patch for face in found if face.patch])
        with timing("match"):
            for template in made:
                key = len(templates) + 1
                gallery.search(key, template, templates.__getitem__, Policy())
                gallery.add(key, template)
                templates[key] = template
                if key % ONE_FACE_IN == 0:
                    impostor(templates.__getitem__, DEFAULT.method, key, [key])
    return {name: 1000 * each / len(own) for name, each in spent.items()}

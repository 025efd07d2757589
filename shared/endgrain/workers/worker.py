"""A Celery worker for some of the steps. A message only wakes it, and Postgres says what there is to do."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from math import ceil

import structlog
from celery.signals import setup_logging, worker_process_init

from endgrain.basics.errors import ServerUnavailable
from endgrain.queues.claims import Rota, count_waiting
from endgrain.queues.steps import Lane, Step, questions_for
from endgrain.servers.backend import Backend
from endgrain.workers.attempt import attempt
from endgrain.workers.batch import BATCH_PHOTOS, Work

journal = structlog.get_logger(__name__)

PAUSE_SECONDS = 0.05
"""Before another look at jobs that wait but could not be claimed, since a transaction holds their rows."""


def queues_of(steps: Collection[Step]) -> list[str]:
    """All that a worker for these steps may take from."""
    return [
        name for step in steps for name in (Lane(step).queue, Lane(step, True).queue, questions_for(step))
    ]


def run_worker(
    backend: Backend,
    node: str,
    processes: int,
    steps: Mapping[Step, Work],
    after_fork: Callable[[], None] = lambda: None,
    queues: Collection[str] = (),
) -> None:
    """It takes from all its steps' queues, unless it is given some."""
    celery = backend.broker.celery
    setup_logging.connect(lambda **_: None, weak=False)  # or Celery would replace the journal's format
    worker_process_init.connect(lambda **_: after_fork(), weak=False)
    for step, work in steps.items():
        task = _task(backend, step, partial(take_turn, backend, work=work, processes=processes))
        celery.task(task, name=step.value, throws=(ServerUnavailable,))
    celery.worker_main(
        [
            "--quiet",
            "worker",
            f"--hostname={node}",
            f"--queues={','.join(queues or queues_of(steps))}",
            f"--concurrency={processes}",
            "--without-gossip",
            "--without-mingle",
        ]
    )


def _task(backend: Backend, step: Step, turn: Callable[..., list[int]]) -> Callable[..., object]:
    rotas: dict[str, Rota] = defaultdict(Rota)

    def task(*, lane: str) -> dict[str, list[int]]:
        """Flower shows what it returns."""
        try:
            return {"photos": turn(Lane(step, lane == "line"), rota=rotas[lane])}
        except ServerUnavailable as error:
            journal.warning("outage", step=step, error=str(error))
            time.sleep(backend.settings.sweep_seconds)  # or the whole backlog would fail at full speed
            raise

    return task


def take_turn(
    backend: Backend, lane: Lane, work: Work, processes: int = 1, rota: Rota | None = None
) -> list[int]:
    """Does one process's share of a lane, and wakes whoever is next. Returns the photos."""

    def waiting(most: int) -> int:
        with backend.database.connect() as connection:
            return count_waiting(connection, lane, most)

    began = time.monotonic()
    share = ceil(waiting(BATCH_PHOTOS * processes) / processes) if processes > 1 else BATCH_PHOTOS
    following = attempt(backend, lane, work, max(1, share), rota)
    going_to = Counter(following.values())
    staying = going_to.pop(lane.step, 0)
    for step in filter(None, going_to):
        backend.broker.send(lane.then(step))
    backend.broker.send(lane, staying)
    if following:
        seconds = round(time.monotonic() - began, 3)
        journal.info("step", step=lane.step, photos=list(following), seconds=seconds)
    # In this order, a job whose message is dropped here is counted afterwards.
    messages = backend.broker.drop(lane, going_to.total() - 1)
    if left := waiting(processes):
        time.sleep(0 if following else PAUSE_SECONDS)
        backend.broker.send(lane, left - messages)
    return list(following)

"""A Celery worker for some of the steps. A message only wakes it, and Postgres says what there is to do."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from math import ceil

import structlog
from celery.signals import setup_logging, worker_process_init

from endgrain.basics.errors import ServerUnavailable
from endgrain.queues.claims import count_waiting
from endgrain.queues.steps import Lane, Step, Urgency, queue_of
from endgrain.servers.backend import Backend
from endgrain.workers.attempt import attempt
from endgrain.workers.batch import BATCH_PHOTOS, Work

journal = structlog.get_logger(__name__)

GIVING_WAY_SECONDS = 0.05


def run_worker(
    backend: Backend,
    node: str,
    processes: int,
    steps: Mapping[Step, Work],
    after_fork: Callable[[], None] = lambda: None,
    part: int = 1,
) -> None:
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
            f"--queues={','.join(queue_of(step, part) for step in steps)}",
            f"--concurrency={processes}",
            "--without-gossip",
            "--without-mingle",
        ]
    )


def _task(backend: Backend, step: Step, turn: Callable[[Lane], list[int]]) -> Callable[..., object]:
    def task(*, lane: str) -> dict[str, list[int]]:
        """Flower shows what it returns."""
        try:
            return {"photos": turn(Lane(step, Urgency[lane.upper()]))}
        except ServerUnavailable as error:
            journal.warning("outage", step=step, error=str(error))
            time.sleep(backend.settings.sweep_seconds)  # or the whole backlog would fail at full speed
            raise

    return task


def take_turn(backend: Backend, lane: Lane, work: Work, processes: int = 1) -> list[int]:
    """Does one process's share of a lane, and wakes whoever is next. Returns the photos."""

    def waiting(most: int) -> int:
        with backend.database.connect() as connection:
            return count_waiting(connection, lane, most)

    began = time.monotonic()
    share = ceil(waiting(BATCH_PHOTOS * processes) / processes) if processes > 1 else BATCH_PHOTOS
    following = attempt(backend, lane, work, max(1, share))
    going_to = Counter(following.values())
    staying = going_to.pop(lane.step, 0)
    for step in filter(None, going_to):
        backend.broker.send(Lane(step, lane.urgency))
    backend.broker.send(lane, staying)
    if following:
        seconds = round(time.monotonic() - began, 3)
        journal.info("step", step=lane.step, photos=list(following), seconds=seconds)
    # In this order, a job whose message is dropped here is counted afterwards.
    messages = backend.broker.drop(lane, going_to.total() - 1)
    if left := waiting(processes):
        time.sleep(0 if following else GIVING_WAY_SECONDS)
        backend.broker.send(lane, left - messages)
    return list(following)

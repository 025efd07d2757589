"""A Celery worker for some of the steps."""

import time
from collections.abc import Callable, Mapping

import structlog
from celery.signals import setup_logging, worker_process_init

from endgrain.backend import Backend
from endgrain.errors import ServerUnavailable
from endgrain.queues.steps import Message, Step, queue_of
from endgrain.workers.attempt import Work, attempt

journal = structlog.get_logger(__name__)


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
    for step in steps:
        celery.task(_task(backend, step, steps), name=step.value, throws=(ServerUnavailable,))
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


def _task(backend: Backend, first: Step, steps: Mapping[Step, Work]) -> Callable[[int], None]:
    def task(photo_id: int) -> None:
        following = _step(backend, first, photo_id, steps[first])
        if following is not None and following.step in steps.keys() - {first}:
            # A message to itself would cost more than the wait that this adds for others.
            following = _step(backend, following.step, photo_id, steps[following.step])
        if following is not None:
            backend.broker.send(following)

    return task


def _step(backend: Backend, step: Step, photo_id: int, work: Work) -> Message | None:
    began = time.monotonic()
    try:
        following = attempt(backend, step, photo_id, work)
    except ServerUnavailable as error:
        journal.warning("outage", step=step, photo=photo_id, error=str(error))
        time.sleep(backend.settings.sweep_seconds)  # or the whole backlog would fail at full speed
        raise
    seconds = round(time.monotonic() - began, 3)
    journal.info("step", step=step, photo=photo_id, seconds=seconds, next=following and following.step)
    return following

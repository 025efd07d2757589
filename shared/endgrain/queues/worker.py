"""A Celery worker for some of the steps."""

import time
from collections.abc import Callable, Mapping

import structlog
from celery.signals import setup_logging, worker_process_init

from endgrain.backend import Backend
from endgrain.errors import ServerUnavailable
from endgrain.queues.attempt import Work, attempt
from endgrain.queues.jobs import give_way
from endgrain.queues.steps import Step

journal = structlog.get_logger(__name__)

GIVING_WAY_SECONDS = 0.05


def run_worker(
    backend: Backend,
    node: str,
    processes: int,
    steps: Mapping[Step, Work],
    after_fork: Callable[[], None] = lambda: None,
) -> None:
    celery = backend.broker.celery
    setup_logging.connect(lambda **_: None, weak=False)  # or Celery would replace the journal's format
    worker_process_init.connect(lambda **_: after_fork(), weak=False)
    for step, work in steps.items():
        celery.task(_task(backend, step, work), name=step.value, throws=(ServerUnavailable,))
    celery.worker_main(
        [
            "--quiet",
            "worker",
            f"--hostname={node}",
            f"--queues={','.join(steps)}",
            f"--concurrency={processes}",
            "--without-gossip",
            "--without-mingle",
        ]
    )


def _gave_way(backend: Backend, step: Step, photo_id: int) -> bool:
    with backend.database.transaction() as connection:
        again = give_way(connection, photo_id, step)
    if again is not None:
        backend.broker.send(again)
        time.sleep(GIVING_WAY_SECONDS)
    return again is not None


def _task(backend: Backend, step: Step, work: Work) -> Callable[[int], None]:
    def task(photo_id: int) -> None:
        began = time.monotonic()
        try:
            if _gave_way(backend, step, photo_id):
                return
            following = attempt(backend, step, photo_id, work)
        except ServerUnavailable as error:
            journal.warning("outage", step=step, photo=photo_id, error=str(error))
            time.sleep(backend.settings.sweep_seconds)  # or the whole backlog would fail at full speed
            raise
        if following is not None:
            backend.broker.send(following)
        seconds = round(time.monotonic() - began, 3)
        journal.info("step", step=step, photo=photo_id, seconds=seconds, next=following and following.step)

    return task

"""A Celery worker for some of the steps."""

import gc
import time
from collections.abc import Callable, Mapping

from celery.signals import worker_process_init

from endgrain.backend import Backend
from endgrain.errors import ServerUnavailable
from endgrain.queues.attempt import Work, attempt
from endgrain.queues.steps import Step


def run_worker(
    backend: Backend, node: str, processes: int, steps: Mapping[Step, Work], after_fork: Callable[[], None]
) -> None:
    celery = backend.broker.celery
    worker_process_init.connect(lambda **_: after_fork(), weak=False)
    for step, work in steps.items():
        celery.task(_task(backend, step, work), name=step.value)
    gc.freeze()  # collections then skip what was imported, so forks share it and the exit is quick
    celery.worker_main(
        [
            "worker",
            f"--hostname={node}",
            f"--queues={','.join(steps)}",
            f"--concurrency={processes}",
            "--loglevel=INFO",
            "--without-gossip",
            "--without-mingle",
        ]
    )


def _task(backend: Backend, step: Step, work: Work) -> Callable[[int], None]:
    def task(photo_id: int) -> None:
        try:
            following = attempt(backend, step, photo_id, work)
        except ServerUnavailable:
            time.sleep(backend.settings.sweep_seconds)  # or the whole backlog would fail at full speed
            raise
        if following is not None:
            backend.broker.send(following)

    return task

"""The leaf service."""

import os

from endgrain.leaf_worker.models import Models
from endgrain.leaf_worker.tasks import LeafNamer
from endgrain.leaf_worker.teaching import Teacher
from endgrain.queues import leaf_trainings
from endgrain.queues.steps import Step
from endgrain.running.yielding import NICENESS
from endgrain.servers.backend import Backend
from endgrain.workers.batch import one_by_one
from endgrain.workers.gpu_guard import GpuGuard
from endgrain.workers.worker import run_worker


def serve(backend: Backend, node: str) -> None:
    os.nice(NICENESS)  # it takes no lock that the line needs
    models = Models(backend)
    teacher, naming = Teacher(backend, models), one_by_one(LeafNamer(backend, models).name)

    def teach() -> None:
        teacher.take_turn()

    backend.broker.celery.task(teach, name=leaf_trainings.TASK)
    guard = GpuGuard(backend.settings)
    run_worker(backend, node, backend.settings.leaf_workers, {Step.LEAF: naming}, guard.start_process)

"""The leaf service."""

from endgrain.leaf_worker.models import Models
from endgrain.leaf_worker.tasks import LeafNamer
from endgrain.leaf_worker.teaching import Teacher
from endgrain.queues import leaf_trainings
from endgrain.queues.steps import Step
from endgrain.servers.backend import Backend
from endgrain.workers.batch import one_by_one
from endgrain.workers.worker import run_worker


def serve(backend: Backend, node: str) -> None:
    models = Models(backend)
    teacher, naming = Teacher(backend, models), one_by_one(LeafNamer(backend, models).name)

    def teach() -> None:
        teacher.take_turn()

    backend.broker.celery.task(teach, name=leaf_trainings.TASK)
    run_worker(backend, node, backend.settings.leaf_workers, {Step.LEAF: naming})

"""The leaf service."""

from endgrain.backend import Backend
from endgrain.leaf_worker.tasks import LeafNamer
from endgrain.queues.steps import Step
from endgrain.workers.batch import one_by_one
from endgrain.workers.worker import run_worker


def serve(backend: Backend, node: str) -> None:
    run_worker(backend, node, backend.settings.leaf_workers, {Step.LEAF: one_by_one(LeafNamer(backend).name)})

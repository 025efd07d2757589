"""The vision service."""

from functools import partial

from endgrain.backend import Backend
from endgrain.queues.attempt import Work
from endgrain.queues.steps import Step
from endgrain.queues.worker import run_worker
from endgrain.vision import runtime
from endgrain.vision_worker import lookup
from endgrain.vision_worker.tasks import embed, segment


def steps(backend: Backend) -> dict[Step, Work]:
    return {Step.SEGMENT: partial(segment, backend), Step.EMBED: partial(embed, backend)}


def serve(backend: Backend, node: str) -> None:
    settings = backend.settings
    configure = partial(runtime.configure, settings.device, settings.threads)
    lookup.register(backend)
    run_worker(backend, node, settings.vision_workers, steps(backend), configure)

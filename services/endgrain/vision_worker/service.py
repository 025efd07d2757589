"""The vision service."""

import os
from functools import partial

from endgrain.queues.steps import Step
from endgrain.servers.backend import Backend
from endgrain.vision import describing, faces, placement  # noqa: F401  (imported once, before the fork)
from endgrain.vision_worker import lookup
from endgrain.vision_worker.tasks import Vision
from endgrain.workers.batch import Work
from endgrain.workers.worker import run_worker

NICENESS = 5
"""On a full machine the matcher goes first. It is one process, and would otherwise finish a batch alone."""


def steps(backend: Backend) -> dict[Step, Work]:
    return dict.fromkeys((Step.SEGMENT, Step.EMBED), Vision(backend).read)


def serve(backend: Backend, node: str) -> None:
    settings = backend.settings
    os.nice(NICENESS)
    configure = partial(placement.configure, settings.device, settings.threads)
    lookup.register(backend)
    run_worker(backend, node, settings.vision_workers, steps(backend), configure)

"""The matcher service. It has one process, because each would hold the whole index."""

from functools import partial

import cv2

from endgrain.backend import Backend
from endgrain.matcher import lookup
from endgrain.matcher.tasks import Matcher
from endgrain.queues.steps import Step
from endgrain.queues.worker import run_worker


def serve(backend: Backend, node: str) -> None:
    configure = partial(cv2.setNumThreads, backend.settings.threads)
    matcher = Matcher(backend)
    lookup.register(backend, matcher)
    run_worker(backend, node, 1, {Step.MATCH: matcher.match}, configure)

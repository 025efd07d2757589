"""The matcher service. It has one process, because each would hold its part of the index."""

from functools import partial

from endgrain.matcher import lookup, parts
from endgrain.matcher.tasks import Matcher
from endgrain.matching import keypoint_method  # noqa: F401  (imported before the first photo waits)
from endgrain.queues.steps import Step, questions_for
from endgrain.running.disks import allow_many_files
from endgrain.servers.backend import Backend
from endgrain.vision import placement
from endgrain.workers.worker import run_worker


def serve(backend: Backend, node: str) -> None:
    allow_many_files()  # each block keeps its files open
    configure = partial(placement.configure, "cpu", backend.settings.threads)
    part = backend.settings.matcher_part
    matcher = Matcher(backend, part)
    lookup.register(backend, matcher.parts)
    backend.broker.answer(parts.TASK, matcher.parts.answer)
    queues = [questions_for(Step.MATCH, part)] if part > 1 else []
    run_worker(backend, node, 1, {Step.MATCH: matcher.match}, configure, queues)

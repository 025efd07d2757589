"""The vision service. One photo can hold a process for seconds, so the line has processes of its own."""

import ctypes
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Thread

from endgrain.queues.steps import Lane, Step
from endgrain.servers.backend import Backend
from endgrain.vision import describing, faces  # noqa: F401  (imported once, before the fork)
from endgrain.vision_worker import lookup
from endgrain.vision_worker.tasks import Vision
from endgrain.workers.batch import Work
from endgrain.workers.gpu_guard import GpuGuard
from endgrain.workers.worker import queues_of, run_worker

PR_SET_PDEATHSIG = 1


def steps(backend: Backend) -> dict[Step, Work]:
    vision = Vision(backend)
    return {Step.SEGMENT: vision.read, Step.EMBED: vision.describe}


def serve(backend: Backend, node: str) -> None:
    settings, own = backend.settings, steps(backend)
    lookup.register(backend)
    line = [Lane(step, is_line=True).queue for step in own]
    others = [queue for queue in queues_of(own) if queue not in line]
    start_process = GpuGuard(settings).start_process
    run = partial(run_worker, backend, processes=settings.vision_workers, steps=own, after_fork=start_process)
    with _beside(partial(run, node.replace("@", "-line@"), queues=line)):
        run(node, queues=others)


@contextmanager
def _beside(run: Callable[[], None]) -> Iterator[None]:
    """Runs it in a child. When either process ends, so does the other, and the service is started again."""
    if not (child := os.fork()):
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        run()
        raise SystemExit

    def stop_with_child() -> None:
        os.waitpid(child, 0)
        if not is_ending:
            os.kill(os.getpid(), signal.SIGTERM)

    is_ending = False
    (watcher := Thread(target=stop_with_child, daemon=True)).start()
    try:
        yield
    finally:
        is_ending = True
        if watcher.is_alive():
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGTERM)
        watcher.join()

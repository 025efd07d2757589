"""A real Celery worker for `segment`, whose work misbehaves in a chosen way."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from endgrain.queues.steps import Step, Urgency
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend
from endgrain.vision import placement
from endgrain.workers.gpu_guard import GpuGuard
from endgrain.workers.worker import run_worker


@contextmanager
def fake_worker(bench, work: str, folder: Path, **settings):
    """It works in `folder`."""
    given = bench.backend.settings.model_copy(update={"sweep_seconds": 0.01, **settings}).as_environment()
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(
        [sys.executable, __file__, work], cwd=folder, env=os.environ | given | paths
    ) as worker:
        try:
            yield
        finally:
            worker.kill()


def endless_line(connection, batch):
    return dict.fromkeys(batch.photo_ids, Step.SEGMENT if batch.urgency is Urgency.CAMERA else None)


def failing_gpu(connection, batch):
    with Path("tries").open("a") as tries:
        print(os.getpid(), placement.requested, file=tries)
    if placement.requested != "cpu":
        raise sys.modules["torch"].AcceleratorError("CUDA error: an illegal memory access was encountered")
    return dict.fromkeys(batch.photo_ids)


if __name__ == "__main__":
    if (work := globals()[sys.argv[1]]) is failing_gpu:
        import torch  # noqa: F401  (once, before the forks)
    backend = Backend(Settings())
    backend.broker.answer("echo", str.encode)
    run_worker(backend, "fake@test", 1, {Step.SEGMENT: work}, GpuGuard(backend.settings).start_process)

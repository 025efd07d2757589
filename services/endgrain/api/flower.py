"""Flower, which shows the queues, tasks and workers."""

import os

from endgrain.running.settings import FLOWER_USER
from endgrain.servers.backend import Backend

MAX_TASKS = 10_000


def serve(backend: Backend) -> None:
    settings = backend.settings
    # In the environment, where other users cannot read it.
    os.environ["FLOWER_BASIC_AUTH"] = f"{FLOWER_USER}:{settings.required('flower_password')}"
    backend.broker.celery.start(
        [
            "flower",
            f"--address={settings.listen}",
            f"--port={settings.required('flower_port')}",
            f"--max_tasks={MAX_TASKS}",
        ]
    )

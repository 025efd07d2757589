"""Killing the parts of the running system while it works."""

import os
import signal

import psutil

from endgrain.queues.jobs import any_in_hand
from endgrain.simulate.chain import write_chain
from harness import SURFACE_STAGES, eventually, groups, logs


def test_no_photo_is_lost_when_a_worker_and_every_server_are_killed(stack, tmp_path):
    truth = write_chain(tmp_path, logs=4, seed=13, stages=SURFACE_STAGES)
    pids, backend = stack.pids(), stack.system().connect()

    def is_working():
        with backend.database.connect() as connection:
            return any_in_hand(connection)

    with stack.start("trace", tmp_path) as tracing:
        eventually(is_working)
        for process in psutil.Process(pids["vision"]).children():
            process.kill()
        for name in ("redis", "minio", "postgres"):
            os.kill(pids[name], signal.SIGKILL)
        _, errors = tracing.communicate(timeout=200)
    assert tracing.returncode == 0, errors
    results = [result for result in stack.json("photos") if result["photo"] in truth]
    assert [result["status"] for result in results] == ["done"] * len(truth)
    assert groups(logs(results)) == groups(truth)
    assert all(stack.pids()[name] != pids[name] for name in ("redis", "minio", "postgres"))

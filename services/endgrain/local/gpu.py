"""Asking whether the GPU works, in a process of its own: one that has used CUDA cannot fork workers."""

import subprocess

from endgrain.local.plan import PYTHON
from endgrain.running.settings import Settings

PROBE_SECONDS = 120


def gpu_problem(settings: Settings) -> str | None:
    name = "cuda" if settings.device == "auto" else settings.device
    try:
        probe = subprocess.run(
            [*PYTHON, "endgrain.vision.gpu", name], capture_output=True, text=True, timeout=PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"The GPU has not answered for {PROBE_SECONDS} s."
    if probe.returncode != 0:
        return f"Using the GPU ends the process with status {probe.returncode}."
    return probe.stdout.strip() or None

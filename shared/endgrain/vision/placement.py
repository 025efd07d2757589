"""What a process was told of its device, its threads and its precision. Asking needs no PyTorch."""

import os
from functools import cache
from pathlib import Path

from endgrain.basics.errors import EndgrainError

NVIDIA_DEVICES = (Path("/dev/nvidiactl"), Path("/dev/dxg"))
"""Linux's own, and that of WSL."""
PRECISION = "ENDGRAIN_PRECISION"
"""Read here and not passed to `configure`, so that it also holds where endgrain is used as a library."""

requested = "auto"
thread_count: int | None = None


def configure(device: str, threads: int) -> None:
    """Call once in each process, after any fork and before any model loads."""
    from endgrain.vision.process import tune_process  # `doctor` asks `wants_gpu`, and needs no OpenCV

    global requested, thread_count
    requested, thread_count = device, threads
    tune_process(threads)


def wants_gpu(device: str) -> bool:
    return any(map(Path.exists, NVIDIA_DEVICES)) if device == "auto" else device != "cpu"


def forces_float32() -> bool:
    setting = os.environ.get(PRECISION) or "auto"
    if setting not in ("auto", "float32"):
        raise EndgrainError(f"{PRECISION} must be auto or float32.")
    return setting == "float32"


def cpu_uses_bfloat16() -> bool:
    """bfloat16 is over twice as quick on a CPU that has it, and many times slower on one that does not."""
    return not forces_float32() and "avx512_bf16" in _cpu_flags()


@cache
def _cpu_flags() -> frozenset[str]:
    return frozenset(Path("/proc/cpuinfo").read_text().split())

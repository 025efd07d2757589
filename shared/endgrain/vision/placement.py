"""What a process was told of its device and its threads. Asking needs no PyTorch."""

from pathlib import Path

NVIDIA_DEVICES = (Path("/dev/nvidiactl"), Path("/dev/dxg"))
"""Linux's own, and that of WSL."""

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

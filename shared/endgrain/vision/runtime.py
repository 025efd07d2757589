"""Where the models run, and on how many threads."""

from typing import TypeVar

import cv2
import torch
from safetensors.torch import load

Network = TypeVar("Network", bound=torch.nn.Module)

_requested = "auto"


def configure(device: str, threads: int) -> None:
    """Call once in each process, after any fork and before any model loads."""
    global _requested
    _requested = device
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)


def device() -> torch.device:
    if _requested == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return torch.device(_requested)


def precision() -> torch.dtype:
    """bfloat16 is over twice as quick on a CPU that has it, and many times slower on one that does not."""
    native = device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def mixed_precision() -> torch.autocast:
    return torch.autocast("cpu", enabled=precision() == torch.bfloat16)


def placed(network: Network) -> Network:
    """On the device, in the memory order that convolutions run fastest in."""
    network.to(memory_format=torch.channels_last)
    return network.to(device())


def loaded(network: Network, weights: bytes) -> Network:
    network.load_state_dict(load(weights))
    return placed(network).eval()

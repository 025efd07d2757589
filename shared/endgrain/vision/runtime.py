"""Where the models run, and on how many threads."""

from pathlib import Path
from typing import TypeVar

import cv2
import torch
from safetensors.torch import load_file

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


def placed(network: Network) -> Network:
    """On the device, in the memory order that convolutions run fastest in."""
    network.to(memory_format=torch.channels_last)
    return network.to(device())


def loaded(network: Network, weights: Path) -> Network:
    network.load_state_dict(load_file(weights))
    return placed(network).eval()

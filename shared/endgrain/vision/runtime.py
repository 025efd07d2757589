"""Where PyTorch runs, and on how many threads."""

import logging
from functools import cache
from itertools import pairwise
from typing import TypeVar

import torch
from safetensors.torch import load
from torch import nn

from endgrain.vision import placement
from endgrain.vision.gpu import problem_with
from endgrain.vision.gpu_faults import GpuUnusable

Network = TypeVar("Network", bound=nn.Module)

if placement.thread_count:  # a process may be configured long before it needs PyTorch
    torch.set_num_threads(placement.thread_count)


def configure(device: str, threads: int) -> None:
    """`placement.configure`, for a process that has loaded PyTorch."""
    placement.configure(device, threads)
    torch.set_num_threads(threads)


def device() -> torch.device:
    return _device(placement.requested)


@cache
def _device(requested: str) -> torch.device:
    if requested == "cpu" or (requested == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    name = "cuda" if requested == "auto" else requested
    if (problem := problem_with(name)) is None:
        return torch.device(name)
    if requested != "auto":
        raise GpuUnusable(problem)
    logging.getLogger(__name__).warning("%s The CPU is used instead.", problem)
    return torch.device("cpu")


def precision() -> torch.dtype:
    return torch.bfloat16 if device().type == "cpu" and placement.cpu_uses_bfloat16() else torch.float32


def mixed_precision() -> torch.autocast:
    return torch.autocast("cpu", enabled=precision() == torch.bfloat16)


def placed(network: Network) -> Network:
    """On the device, in the memory order that convolutions run fastest in."""
    network.to(memory_format=torch.channels_last)
    return network.to(device())


def loaded(network: Network, weights: bytes, numbers: torch.dtype = torch.float32) -> Network:
    network.load_state_dict(load(weights))
    fold_norms(network.eval())
    return placed(network.to(numbers))


def fold_norms(network: nn.Module) -> None:
    """Merges each batch norm into the convolution before it. The network must be in `eval` mode."""
    for module in list(network.modules()):
        for (name, convolution), (next_name, norm) in pairwise(list(module.named_children())):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
                setattr(
                    module, next_name, getattr(norm, "act", nn.Identity())
                )  # timm's hold their activation

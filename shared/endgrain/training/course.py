"""What a network learns from, how fast, and from which first weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

import torch
from numpy.random import Generator
from safetensors.torch import load_file
from torch import Tensor, nn

from endgrain.basics.errors import EndgrainError
from endgrain.training.scenes import SceneMaker
from endgrain.vision.model_files import SUFFIX

WARM_UP_STEPS = 50


class Start(StrEnum):
    """Any other start is the path of a file of weights."""

    PUBLISHED = "published"
    DISTILLED = "distilled"
    RESNET = "resnet50"
    SCRATCH = "scratch"


class Course(ABC):
    batch: ClassVar[int]
    network: nn.Module
    optimiser: torch.optim.Optimizer

    @abstractmethod
    def loss(self, rng: Generator, share: float) -> Tensor:
        """Of one batch, which depends on `rng` alone, when this share of the budget is spent."""

    def pace(self, step: int, share: float) -> float:
        """Scales the optimiser's rates."""
        return min(1, step / WARM_UP_STEPS) * (0.01 + 0.495 * (1 + math.cos(math.pi * share)))

    def finished(self) -> nn.Module:
        return self.network.eval()


class SegmenterCourse(Course):
    side: ClassVar[int]

    @abstractmethod
    def __init__(self, scenes: SceneMaker, start: str) -> None: ...

    @classmethod
    @abstractmethod
    def usual_steps(cls, photos: int) -> int: ...


def start_from(network: nn.Module, start: str, named: Collection[Start]) -> None:
    """Loads `start` if it is a file. The course itself sees to the starts in `named`."""
    if start in named:
        return
    if not Path(start).is_file():
        raise EndgrainError(f"--start must be {', '.join(named)} or a file of weights, not {start!r}.")
    try:
        weights = load_file(start) if start.endswith(SUFFIX) else torch.load(start, "cpu", weights_only=True)
    except Exception as error:  # the unpickler has no one type for a file that it cannot read
        raise EndgrainError(f"{start} is not a file of weights.") from error
    take_weights(network, weights, start)


def take_weights(network: nn.Module, weights: Any, source: str) -> None:
    """Layers of another shape, such as a head for other classes, keep their random start."""
    own = network.state_dict()
    offered = weights.items() if isinstance(weights, Mapping) else ()
    # Names that the network lacks go in too, because torchvision renames those of its older files.
    fitting = {
        name: value
        for name, value in offered
        if torch.is_tensor(value) and own.get(name, value).shape == value.shape
    }
    if len(network.load_state_dict(fitting, strict=False).missing_keys) > len(own) / 2:
        raise EndgrainError(f"{source} holds the weights of another network.")


def published(weights: Any, alternative: Start) -> Any:
    """The state of one of torchvision's sets of weights."""
    try:
        return weights.get_state_dict(check_hash=True)
    except OSError as error:
        raise EndgrainError(
            f"{weights.url} cannot be downloaded: {error}. Give --start {alternative}, or a file of weights."
        ) from error

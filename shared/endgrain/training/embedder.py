"""How the paper's embedder learns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import SqueezeNet1_1_Weights

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError
from endgrain.paper import weights
from endgrain.paper.distances import WIDTH
from endgrain.paper.embedder import cropped, reduced
from endgrain.paper.networks import network_of
from endgrain.training.course import Course, Start, published, start_from, take_weights
from endgrain.training.norms import add_norms, fold_added_norms
from endgrain.training.triplets import triplet_loss
from endgrain.vision import runtime
from endgrain.vision.model_files import EmbedderNetwork
from endgrain.vision.pretrained import SMALL_RESNET, as_input, pretrained

RATE = 1e-3
DECAY_EPOCHS = 120
LAST_DECAYS = (0.75, 0.93)
"""Shares of the budget at which a run that is too short for the paper's decays has them."""
NAMING_SCALE = 16
VIEWS_OF_AN_END = 4


@dataclass(frozen=True)
class EndView:
    log: str
    end: str
    pixels: Array
    """(VIEW, VIEW, 3)"""


@dataclass(frozen=True)
class Lessons:
    """How an embedder is trained."""

    backbone: EmbedderNetwork
    start: str
    side: int
    epochs: int
    core_minutes: float | None


def usual_start(backbone: EmbedderNetwork) -> Start:
    return Start.DISTILLED if backbone is EmbedderNetwork.SQUEEZENET else Start.PUBLISHED


class EmbedderCourse(Course):
    batch = 128

    def __init__(self, sets: Sequence[Sequence[EndView]], lessons: Lessons) -> None:
        """Each of the `sets` fills an equal part of every batch, so a large one cannot drown the first."""
        self._side = lessons.side
        self._sets = [
            by_end([replace(view, pixels=reduced(view.pixels, self._side)) for view in views])
            for views in sets
        ]
        if min(len({end[0].log for end in ends}) for ends in self._sets) < 2:
            raise EndgrainError("Each folder needs two logs or more that have two photos of one end.")
        self.network = _started(lessons.backbone, lessons.start)
        if lessons.start == Start.SCRATCH:
            self.network.add_module("naming", _Naming(sum(map(len, self._sets))))
        self._decay_steps = self.steps_for(DECAY_EPOCHS, sum(map(len, sets)))
        self.optimiser = torch.optim.Adam(runtime.placed(self.network).parameters(), RATE, fused=True)

    @classmethod
    def steps_for(cls, epochs: int, photos: int) -> int:
        return -(-epochs * photos // cls.batch)

    def pace(self, step: int, share: float) -> float:
        return float(0.1 ** max(step // self._decay_steps, sum(share > each for each in LAST_DECAYS)))

    def loss(self, rng: Generator, share: float) -> Tensor:
        places = self.batch // VIEWS_OF_AN_END // len(self._sets)
        chosen = [
            (number, sum(map(len, self._sets[:number])) + at, ends[at][view])
            for number, ends in enumerate(self._sets)
            for at in rng.permutation(len(ends))[: max(2, places)]
            for view in np.resize(rng.permutation(len(ends[at])), VIEWS_OF_AN_END)
        ]
        with runtime.mixed_precision():
            embeddings = self.network(
                as_input(np.stack([self._augmented(rng, view.pixels) for *_, view in chosen]))
            )
        logs = np.unique([f"{number}/{view.log}" for number, _, view in chosen], return_inverse=True)[1]
        ends = torch.tensor([end for _, end, _ in chosen], device=runtime.device())
        loss = triplet_loss(embeddings.float(), ends, ends.new_tensor(logs))
        naming = getattr(self.network, "naming", None)
        return loss + naming(embeddings.float(), ends) if naming and share < LAST_DECAYS[0] else loss

    def finished(self) -> nn.Module:
        fold_added_norms(self.network.eval())
        if hasattr(self.network, "naming"):
            del self.network.naming
        return self.network

    def _augmented(self, rng: Generator, view: Array) -> Array:
        """Any rotation, and a crop at random."""
        return cropped(view, self._side, rng.uniform(0, 360), rng.integers(0, len(view) - self._side + 1, 2))


def _started(backbone: EmbedderNetwork, start: str) -> nn.Module:
    network = network_of(backbone)
    if backbone is EmbedderNetwork.RESNET:
        start_from(network, start, (Start.PUBLISHED, Start.SCRATCH))
        if start == Start.PUBLISHED:
            take_weights(network, pretrained(SMALL_RESNET).state_dict(), start)
        return network
    file = str(weights.START) if start == Start.DISTILLED else start
    start_from(network, file, (Start.DISTILLED, Start.PUBLISHED, Start.SCRATCH))
    if start == Start.PUBLISHED:
        take_weights(network, published(SqueezeNet1_1_Weights.IMAGENET1K_V1, Start.DISTILLED), start)
    elif start == Start.SCRATCH:
        add_norms(network.get_submodule("features"))
    return network


def by_end(views: Sequence[EndView]) -> list[list[EndView]]:
    ends = defaultdict(list)
    for view in views:
        ends[view.log, view.end].append(view)
    return [own for own in ends.values() if len(own) > 1]


class _Naming(nn.Module):
    """The loss of naming each view's end. For random weights it stands in for a start from ImageNet."""

    def __init__(self, ends: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.01 * torch.randn(ends, WIDTH))

    def forward(self, embeddings: Tensor, ends: Tensor) -> Tensor:
        cosines = F.normalize(embeddings - embeddings.mean(dim=0)) @ F.normalize(self.centres).T
        return F.cross_entropy(NAMING_SCALE * cosines, ends)

"""How the paper's embedder learns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import SqueezeNet1_1_Weights

from endgrain.arrays import Array
from endgrain.errors import EndgrainError
from endgrain.paper.distances import WIDTH
from endgrain.paper.patch import VIEW
from endgrain.paper.squeezenet import CROP, squeezenet
from endgrain.training.course import Course, Start, published, start_from, take_weights
from endgrain.training.triplets import triplet_loss
from endgrain.vision import runtime
from endgrain.vision.pretrained import as_input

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


class EmbedderCourse(Course):
    batch = 128

    def __init__(self, sets: Sequence[Sequence[EndView]], start: str) -> None:
        """Each of the `sets` fills an equal part of every batch, so a large one cannot drown the first."""
        self._sets = [_by_end(views) for views in sets]
        if min(len({end[0].log for end in ends}) for ends in self._sets) < 2:
            raise EndgrainError("Each folder needs two logs or more that have two photos of one end.")
        self.network = squeezenet()
        start_from(self.network, start, (Start.PUBLISHED, Start.SCRATCH))
        if start == Start.PUBLISHED:
            take_weights(self.network, published(SqueezeNet1_1_Weights.IMAGENET1K_V1, Start.SCRATCH), start)
        elif start == Start.SCRATCH:
            _add_batch_norm(self.network.get_submodule("features"))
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
                as_input(np.stack([augmented(rng, view.pixels) for *_, view in chosen]))
            )
        logs = np.unique([f"{number}/{view.log}" for number, _, view in chosen], return_inverse=True)[1]
        ends = torch.tensor([end for _, end, _ in chosen], device=runtime.device())
        loss = triplet_loss(embeddings.float(), ends, ends.new_tensor(logs))
        naming = getattr(self.network, "naming", None)
        return loss + naming(embeddings.float(), ends) if naming and share < LAST_DECAYS[0] else loss

    def finished(self) -> nn.Module:
        runtime.fold_norms(self.network.eval())
        _drop_scaffolding(self.network)
        return self.network


def augmented(rng: Generator, view: Array) -> Array:
    """Any rotation, and a crop at random."""
    placing: Array = cv2.getRotationMatrix2D(((VIEW - 1) / 2,) * 2, rng.uniform(0, 360), 1)
    placing[:, 2] -= rng.integers(0, VIEW - CROP + 1, 2)
    return cv2.warpAffine(view, placing, (CROP, CROP))


def _by_end(views: Sequence[EndView]) -> list[list[EndView]]:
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


class _Normalised(nn.Sequential):
    """A convolution and a batch norm, which helps random weights to learn and is folded in at the end."""


def _add_batch_norm(module: nn.Module) -> None:
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Conv2d):
            setattr(module, name, _Normalised(child, nn.BatchNorm2d(child.out_channels)))
        else:
            _add_batch_norm(child)


def _drop_scaffolding(module: nn.Module) -> None:
    for name, child in list(module.named_children()):
        if isinstance(child, _Normalised):
            setattr(module, name, child[0])
        elif isinstance(child, _Naming):
            delattr(module, name)
        else:
            _drop_scaffolding(child)

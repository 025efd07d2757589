"""Small networks that turn a keypoint's sample into what lasts of it."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.arrays import Array
from endgrain.domain import Basis
from endgrain.vision import runtime, weights
from endgrain.vision.keypoints import ARC_SAMPLE, SPOT_SAMPLE
from endgrain.vision.template import Features


class Describers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.surface, self.rings = _perceptron(SPOT_SAMPLE**2), _perceptron(ARC_SAMPLE[0] * ARC_SAMPLE[1])

    def forward(self, basis: Basis, samples: Tensor) -> Tensor:
        """(N, H, W) to (N, WIDTH) unit vectors.

        An arc and its mirror image get the same one. A spot's mirror image changes the sign of the second
        half.
        """
        if basis is Basis.SURFACE:
            seen, mirrored = self.surface(torch.cat([samples, samples.flip(1)])).chunk(2)
            return F.normalize(seen + mirrored * seen.new_tensor(Features.MIRROR))
        return F.normalize(self.rings(samples) + self.rings(samples.flip(1)))


@torch.inference_mode()
def describe(basis: Basis, samples: Array) -> Array:
    described: Tensor = _network()(basis, torch.from_numpy(samples).to(runtime.device(), runtime.precision()))
    return described.float().cpu().numpy()


@cache
def _network() -> Describers:
    return runtime.loaded(
        Describers(), (weights.FOLDER / weights.DESCRIBERS).read_bytes(), runtime.precision()
    )


def _perceptron(inputs: int, hidden: int = 320) -> nn.Sequential:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(inputs, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, Features.WIDTH),
        nn.BatchNorm1d(Features.WIDTH, affine=False),
    )

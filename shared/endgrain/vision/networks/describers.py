"""Two perceptrons, which turn a keypoint's sample into what lasts of it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.basics.domain import Basis
from endgrain.vision.keypoints import ARC_SAMPLE, SPOT_SAMPLE
from endgrain.vision.template import Features


class Describers(nn.Module):
    def __init__(self, basis: Basis = Basis.SURFACE) -> None:
        super().__init__()
        self.surface, self.rings = _perceptron(SPOT_SAMPLE**2), _perceptron(ARC_SAMPLE[0] * ARC_SAMPLE[1])
        self._basis = basis

    def forward(self, samples: Tensor, basis: Basis | None = None) -> Tensor:
        """(N, H, W) to (N, WIDTH) unit vectors.

        An arc and its mirror image get the same one. A spot's mirror image changes the sign of the second
        half.
        """
        if (basis or self._basis) is Basis.RINGS:
            return F.normalize(self.rings(samples) + self.rings(samples.flip(1)))
        seen, mirrored = self.surface(samples), self.surface(samples.flip(1))
        half = Features.WIDTH // 2
        return F.normalize(torch.cat([(seen + mirrored)[:, :half], (seen - mirrored)[:, half:]], dim=1))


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

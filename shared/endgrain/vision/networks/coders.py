"""Two networks, which sum a face's keypoints into its codes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.basics.domain import Basis
from endgrain.vision.codes import BANDS, DESCRIBED, FARTHEST, HINTS, LEVELS, WAVES, WIDTH
from endgrain.vision.template import Features

DESCRIPTOR_FREQUENCY, RADIAL_FREQUENCY = 1.5, 5
"""The spread of the random frequencies from which training starts."""
SCALE = 32
"""It brings the sums to about 1, where half precision holds their squares."""


class Coders(nn.Module):
    def __init__(self, basis: Basis = Basis.SURFACE) -> None:
        super().__init__()
        self.surface, self.rings = Coder(WAVES[Basis.SURFACE]), Coder(WAVES[Basis.RINGS])
        self._basis = basis

    def forward(self, rows: Tensor) -> Tensor:
        codes: Tensor = self.get_submodule(self._basis)(rows)
        return codes


class Coder(nn.Module):
    """Each keypoint gives Fourier features, so two of them agree if they are alike and about as far out."""

    def __init__(self, waves: int) -> None:
        super().__init__()
        radii = torch.linspace(0, FARTHEST, BANDS)[:, None] * RADIAL_FREQUENCY * torch.randn(WIDTH)
        by_level = [radii + 2 * torch.pi * torch.rand(WIDTH) for _ in range(LEVELS)]
        by_descriptor = DESCRIPTOR_FREQUENCY * torch.randn(Features.WIDTH, WIDTH)
        self.phases = nn.Parameter(torch.cat([by_descriptor, *by_level]))
        self.weigh = nn.Sequential(nn.Linear(DESCRIBED + HINTS, 32), nn.ReLU(), nn.Linear(32, 1))
        self.log_gains = nn.Parameter(torch.zeros(waves))

    def forward(self, rows: Tensor) -> Tensor:
        """(N, keypoints, values), as `vision.codes.coder_inputs` gives them, to (N, waves, 2, WIDTH)."""
        count = DESCRIBED + HINTS
        weights = F.softplus(self.weigh(rows[..., :count]) + 1) * rows[..., count : count + 1]
        weights = weights / (weights.sum(1, keepdim=True) + 1e-3)
        waves = SCALE * rows[..., count + 1 :]
        # Without their mean, or any two faces that are hidden on one side would agree.
        waves = weights * (waves - (weights * waves).sum(1, keepdim=True))
        summed = waves.transpose(1, 2) @ _sine(rows[..., :DESCRIBED] @ self.phases)
        codes = summed.reshape(-1, 2, self.log_gains.shape[0], WIDTH).transpose(1, 2)
        sizes = ((codes * codes).mean((2, 3), keepdim=True) + 1e-3).sqrt()
        return codes / sizes * self.log_gains.exp()[:, None, None]


def _sine(phases: Tensor) -> Tensor:
    """To within 0.001, from parabolas. OpenVINO's own sine would take most of the network's time."""
    turns = phases / (2 * torch.pi)
    turns = turns - torch.floor(turns + 0.5)
    rough = turns * (8 - 16 * turns.abs())
    return rough * (0.775 + 0.225 * rough.abs())

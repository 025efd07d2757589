"""Finds the point that the rings are drawn round."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.arrays import Array
from endgrain.vision import runtime, weights
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.texture import Texture

VIEW = 224
"""The side of the middle of the half-size texture, which reaches 0.7 radii from the centre."""
STRIDE = 4
USUAL_OFFSET = 0.08
"""Radii from the centre over which a pith becomes e times less likely."""


class PithNet(nn.Module):
    """(B, 2, H, W) views to (B, H / STRIDE, W / STRIDE) logits of the pith's place."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(_layer(2, 16, 6, 2), _layer(16, 16, 4, 2), _layer(16, 16, 3))
        self.far = nn.Sequential(
            _layer(16, 32, 4, 2),
            _layer(32, 32, 3),
            _layer(32, 32, 3, dilation=2),
            _layer(32, 16, 3, dilation=4),
        )
        self.head = nn.Sequential(_layer(32, 16, 3), nn.Conv2d(16, 1, 3, padding=1))

    def forward(self, views: Tensor) -> Tensor:
        near = self.near(views)
        far = F.interpolate(self.far(near), scale_factor=2, mode="bilinear")
        logits: Tensor = self.head(torch.cat([near, far], dim=1))[:, 0]
        return logits


def pith_view(texture: Texture) -> Array:
    """(SIDE / 2, SIDE / 2, 2): the rings, and the tone, in which the pith is often a dark spot."""
    return np.dstack([texture.levels[1], np.clip(4 * texture.tone, -3, 3)])


@torch.inference_mode()
def find_pith(texture: Texture) -> Array:
    """x and y in patch pixels."""
    margin = (SIDE // 2 - VIEW) // 2
    view = torch.from_numpy(pith_view(texture)[margin:-margin, margin:-margin].copy()).to(runtime.device())
    upright, turned = _network()(torch.stack([view, view.flip(0, 1)]).permute(0, 3, 1, 2))
    logits = (upright + turned.flip(0, 1)).cpu().numpy() / 2
    cells = np.dstack(np.meshgrid(*[np.arange(len(logits))] * 2)).reshape(-1, 2)
    offsets = np.linalg.norm(cells - cells.mean(axis=0), axis=1) * 2 * STRIDE / RADIUS
    logits = logits.ravel() - offsets / USUAL_OFFSET
    near = np.abs(cells - cells[logits.argmax()]).max(axis=1) <= 2
    chance = np.exp(logits[near] - logits.max())
    return np.asarray(2 * (margin + STRIDE * (chance @ cells[near] / chance.sum() + 0.5)))


@cache
def _network() -> PithNet:
    return runtime.loaded(PithNet(), (weights.FOLDER / weights.PITH).read_bytes())


def _layer(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel - stride) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

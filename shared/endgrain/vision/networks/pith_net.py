"""A small network that marks where the pith may be."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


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


def _layer(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel - stride) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

"""MobileNetV3 with a small feature pyramid."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.vision.pretrained import MOBILENET, pretrained

STRIDE = 2
"""Input pixels per output cell."""
GREY_MEAN, GREY_SPREAD = 115, 58
"""About those of ImageNet, which the backbone was trained on."""


class FaceNet(nn.Module):
    """Gives two logit maps: the faces, and their cores. Cores stay apart where faces touch."""

    def __init__(self, published: bool = False) -> None:
        super().__init__()
        backbone = pretrained(MOBILENET).train() if published else timm.create_model(MOBILENET)
        self.stem = nn.Sequential(backbone.get_submodule("conv_stem"), backbone.get_submodule("bn1"))
        blocks = list(backbone.get_submodule("blocks").children())
        self.down = nn.ModuleList(nn.Sequential(*blocks[a:b]) for a, b in ((0, 2), (2, 3), (3, 5), (5, 6)))
        self.context = nn.Sequential(_separable(160, 96, 7), _separable(96, 96, 7))
        self.up = nn.ModuleList(
            [
                nn.Sequential(_separable(96 + 112, 64, 5), _separable(64, 64, 5)),
                nn.Sequential(_separable(64 + 40, 48, 3), _dense(48, 32, 3)),
                nn.Sequential(_dense(32 + 24, 24, 1), _dense(24, 24, 3)),
            ]
        )
        self.head = nn.Sequential(nn.Conv2d(24, 2 * 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, H, W, 3) uint8 RGB to (B, 2, H / STRIDE, W / STRIDE)."""
        levels = (pixels.permute(0, 3, 1, 2).float() - GREY_MEAN) / GREY_SPREAD
        features = self.stem(levels.to(next(self.parameters()).dtype))
        skips = []
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        features = self.context(skips.pop())
        for stage in self.up:
            features = F.interpolate(features, scale_factor=2, mode="bilinear")
            features = stage(torch.cat([features, skips.pop()], dim=1))
        logits: Tensor = self.head(features)
        return logits


def _dense(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _separable(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    spatial = nn.Conv2d(inputs, inputs, kernel, padding=kernel // 2, groups=inputs, bias=False)
    return nn.Sequential(spatial, _dense(inputs, outputs, 1))

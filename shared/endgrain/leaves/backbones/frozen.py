"""The pooled features of ImageNet networks, as they were published."""

from typing import ClassVar

import torch

from endgrain.arrays import Array
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.backbones.pretrained import MOBILENET, RESNET, as_input, frozen, precision
from endgrain.leaves.cutout import cut_out
from endgrain.leaves.portrait import both_ways_up, portray


class Pooled(Backbone):
    network: ClassVar[str]

    @torch.inference_mode()
    def observe(self, photo: bytes) -> Array:
        views = as_input(both_ways_up(portray(cut_out(photo)).pixels)).to(precision())
        pooled = frozen(self.network, num_classes=0)(views).float().mean(dim=0)
        return torch.nn.functional.normalize(pooled, dim=0).cpu().numpy()


class MobileNet(Pooled):
    network = MOBILENET


class ResNet(Pooled):
    network = RESNET

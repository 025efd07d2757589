"""Published networks, used as they are on a leaf's portrait."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch.nn import functional

from endgrain.basics.arrays import Array
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.backbones.rounding import rounded_mobilenet, rounding_signs
from endgrain.leaves.portrait import SIDE
from endgrain.leaves.relief import both_ways_up, portray_in_relief
from endgrain.leaves.softness import softness
from endgrain.leaves.subject import cut_out
from endgrain.vision.pretrained import DINO, MOBILENET, RESNET, as_input, frozen
from endgrain.vision.runtime import precision

ROUNDED = "rounded"


class Frozen(Backbone):
    @torch.inference_mode()
    def observe(self, photo: bytes) -> Array:
        portrait = portray_in_relief(cut_out(photo, keep_shadows=True))
        views = as_input(both_ways_up(portrait.pixels))
        opacity = torch.tensor(both_ways_up(portrait.opacity), device=views.device)
        parts = [functional.normalize(part, dim=0).cpu().numpy() for part in self.describe(views, opacity)]
        return np.concatenate([*parts, softness(portrait)])

    @abstractmethod
    def describe(self, views: torch.Tensor, opacity: torch.Tensor) -> list[torch.Tensor]:
        """From (views, 3, H, W) and (views, H, W) to one vector a part."""


class ResNet(Frozen):
    parts = (2048,)

    def describe(self, views: torch.Tensor, opacity: torch.Tensor) -> list[torch.Tensor]:
        return [frozen(RESNET, torch.float32, num_classes=0)(views).mean(dim=0)]


class MobileNet(Frozen):
    """Its middle stages, which see veins and teeth. To its last, all leaves are much alike."""

    parts: ClassVar[tuple[int, ...]] = (80, 112)
    rounded = False
    """Only for a stored model that was taught so; see `rounding.py`."""

    @property
    def name(self) -> str:
        return f"{super().name}, {ROUNDED if self.rounded else 'exact'}"

    def state(self) -> dict[str, Array]:
        return {ROUNDED: np.array([self.rounded])}

    def restore(self, state: dict[str, Array], features: Array) -> None:
        if ROUNDED in state:
            self.rounded = bool(state[ROUNDED].item())
        else:  # releases 0.1.0 and 0.2.0 did not record it
            own = features[:, : sum(self.parts)][:, -sum(MobileNet.parts) :]
            self.rounded = bool(np.median(rounding_signs(own)) > 0)

    def describe(self, views: torch.Tensor, opacity: torch.Tensor) -> list[torch.Tensor]:
        network = rounded_mobilenet() if self.rounded else frozen(MOBILENET, torch.float32)
        earlier = network.blocks[:4](network.bn1(network.conv_stem(views)))
        return [stage.mean(dim=(0, 2, 3)) for stage in (earlier, network.blocks[4](earlier))]


class Dino(Frozen):
    """The blade and the margin at three depths each, and the whole leaf at one."""

    parts = (384,) * 7

    def describe(self, views: torch.Tensor, opacity: torch.Tensor) -> list[torch.Tensor]:
        network, views = frozen(DINO, precision(), img_size=SIDE), views.to(precision())
        (early, _), (middle, _), (late, whole), (last, _) = network.forward_intermediates(
            views, [3, 5, 9, 11], return_prefix_tokens=True, norm=True, intermediates_only=True
        )
        cover = functional.adaptive_avg_pool2d(opacity, last.shape[-1])
        regions = ((cover**4, (early, middle, last)), (cover * (1 - cover), (middle, late, last)))
        pooled = [
            torch.einsum("vcyx,vyx->c", patches.float(), region)
            for region, depths in regions
            for patches in depths
        ]
        return [*pooled, whole[:, 0].float().mean(dim=0)]


class DinoAndMobileNet(MobileNet):
    parts = Dino.parts + MobileNet.parts

    def describe(self, views: torch.Tensor, opacity: torch.Tensor) -> list[torch.Tensor]:
        return Dino(self.recipe).describe(views, opacity) + super().describe(views, opacity)

"""DINOv2's view of a leaf as a whole, of its blade and of its margin."""

import torch
from torch.nn import functional

from endgrain.arrays import Array
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.backbones.pretrained import DINO, as_input, frozen, precision
from endgrain.leaves.cutout import cut_out
from endgrain.leaves.portrait import SIDE, both_ways_up, portray

LAYERS = [7, 9, 11]


class Dino(Backbone):
    @torch.inference_mode()
    def observe(self, photo: bytes) -> Array:
        portrait = portray(cut_out(photo))
        views = as_input(both_ways_up(portrait.pixels)).to(precision())
        layers = frozen(DINO, img_size=SIDE).forward_intermediates(
            views, LAYERS, return_prefix_tokens=True, norm=True, intermediates_only=True
        )
        opacity = torch.tensor(both_ways_up(portrait.opacity), device=views.device)
        cover = functional.adaptive_avg_pool2d(opacity, layers[0][0].shape[-1])
        regions = torch.stack([cover**4, cover * (1 - cover)])  # the blade, and its margin
        parts = [torch.einsum("vcyx,rvyx->rc", patches.float(), regions) for patches, _ in layers]
        parts.append(layers[-1][1].float().sum(dim=0))
        return functional.normalize(torch.cat(parts), dim=1).flatten().cpu().numpy()

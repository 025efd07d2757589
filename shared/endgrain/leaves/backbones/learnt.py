"""DINOv2 on the leaf's own patches, through a metric that was learnt from other species."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from endgrain.basics.arrays import Array
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.metric import WIDTH, shipped_metric
from endgrain.leaves.portrait import SIDE, Portrait, portray
from endgrain.leaves.softness import softness
from endgrain.leaves.subject import cut_out
from endgrain.vision.pretrained import DINO, as_input, frozen
from endgrain.vision.runtime import precision

PATCH = 14
LEAST_COVER = 0.02
"""Patches with less leaf than this are left out, which halves the work and costs no accuracy."""
SLIGHT = 0.08
"""A needle covers less of its portrait than this. Its ends are alike, so it is seen both ways up."""
EARLY, MIDDLE = 3, 5
"""The blocks that see veins and teeth. The last sees the kind of leaf."""


class DinoForLeaves(Backbone):
    parts = (WIDTH,) * 5

    def observe(self, photo: bytes) -> Array:
        portrait = portray(cut_out(photo))
        features = np.mean([shipped_metric().apply(describe(view)) for view in views_of(portrait)], axis=0)
        return np.concatenate([features, softness(portrait)])


def views_of(portrait: Portrait) -> list[Portrait]:
    if portrait.opacity.mean() >= SLIGHT:
        return [portrait]
    return [portrait, Portrait(cv2.flip(portrait.pixels, 0), cv2.flip(portrait.opacity, 0))]


@torch.inference_mode()
def describe(portrait: Portrait) -> Array:
    """(5, 384) unit rows: the leaf at three depths, its margin, and the class token."""
    network = frozen(DINO, precision(), img_size=SIDE)
    patches = network.patch_embed(as_input(portrait.pixels[None]).to(precision()))
    cover = functional.avg_pool2d(torch.tensor(portrait.opacity[None], device=patches.device), PATCH)
    cover = functional.pad(cover.flatten(), (1, 0))  # the class token comes first
    kept = cover > LEAST_COVER
    kept[0] = True
    tokens, cover = (torch.cat([network.cls_token, patches], dim=1) + network.pos_embed)[:, kept], cover[kept]
    layers = []
    for blocks in (slice(EARLY + 1), slice(EARLY + 1, MIDDLE + 1), slice(MIDDLE + 1, None)):
        tokens = network.blocks[blocks](tokens)
        layers.append(network.norm(tokens)[0].float())
    early, middle, last = layers
    parts = [cover @ early, cover @ middle, cover @ last, (cover * (1 - cover)) @ middle, last[0]]
    return functional.normalize(torch.stack(parts), dim=1).cpu().numpy()

"""Tells a cut end from the other round things that a segmenter may outline, such as a pie or a pan.

The segmenter has seen little but wood. This network keeps its ImageNet features, and only its last layer is
ours.
"""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn

from endgrain.arrays import Array
from endgrain.vision import runtime, weights
from endgrain.vision.outline import Outline
from endgrain.vision.pretrained import MOBILENET, as_input, pretrained

VIEW = 160
FEATURES = 1280
REACHES = (0.55, 1.15, 2.2)
"""Each view's width, in face widths: the texture, the face, and what it is a part of."""
WIDTHS, LEAST_LOGITS = (120, 250, 500), (3.5, 0, -2.5)
"""By a face's width in pixels. Somebody meant to photograph a large one, and no log may be lost."""
MAJOR = 0.4
"""A face that spans this share of its photo needs no more than even odds."""
CONFIDENT = 0.92
AGAINST_DOUBT = 25
"""A face needs this much more, times what the segmenter's confidence lacks of `CONFIDENT`."""


class WoodCheck(nn.Module):
    def __init__(self, published: bool = False) -> None:
        super().__init__()
        self.backbone = (pretrained if published else timm.create_model)(MOBILENET, num_classes=0)
        self.last = nn.Linear(len(REACHES) * FEATURES, 1)

    def features(self, views: Array) -> Tensor:
        """From (N, len(REACHES), VIEW, VIEW, 3) uint8."""
        pixels = as_input(views.reshape(-1, VIEW, VIEW, 3)).to(self.last.weight.dtype)
        features: Tensor = self.backbone(pixels).reshape(len(views), -1)
        return features


def views_of(pixels: Array, outline: Outline) -> Array:
    size, width = np.array(pixels.shape[1::-1]), np.ptp(outline.points, axis=0).max()
    views = []
    for reach in REACHES:
        low = np.clip(outline.centre - reach * width / 2, 0, size - 1).astype(int)
        high = np.maximum(outline.centre + reach * width / 2, low + 1).astype(int)
        crop = pixels[low[1] : high[1], low[0] : high[0]]
        # Averaging by a whole factor is several times quicker than by any other.
        side = VIEW * int(np.clip(max(crop.shape) // VIEW, 1, 3))
        views.append(cv2.resize(cv2.resize(crop, (side, side)), (VIEW, VIEW), interpolation=cv2.INTER_AREA))
    return np.stack(views)


def least_logit(pixels: Array, outline: Outline) -> float:
    """For a face that is not in a pile."""
    least = float(np.interp(outline.diameter, WIDTHS, LEAST_LOGITS))
    is_major = outline.diameter > MAJOR * math.sqrt(math.prod(pixels.shape[:2]))
    return (min(least, 0) if is_major else least) + AGAINST_DOUBT * max(0, CONFIDENT - outline.confidence)


@torch.inference_mode()
def wood_logits(pixels: Array, outlines: Sequence[Outline]) -> list[float]:
    network = _network()
    return [network.last(network.features(views_of(pixels, each)[None])).item() for each in outlines]


@cache
def _network() -> WoodCheck:
    return runtime.loaded(
        WoodCheck(), (weights.FOLDER / weights.WOOD_CHECK).read_bytes(), runtime.precision()
    )

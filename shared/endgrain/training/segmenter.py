"""How the default segmenter learns."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from endgrain.basics.arrays import Array
from endgrain.training.course import SegmenterCourse, Start, start_from
from endgrain.training.scenes import SceneMaker
from endgrain.vision import runtime
from endgrain.vision.networks.face_net import STRIDE, FaceNet

CORE_DEPTH = 0.4
"""A core is what lies this share of the way, or more, from a face's edge to its deepest point."""
TUNING_PACE = 0.4
"""For a start that has already learned faces."""


class FaceNetCourse(SegmenterCourse):
    batch = 12
    side = 256

    def __init__(self, scenes: SceneMaker, start: str) -> None:
        self.scenes = scenes
        network = self.network = FaceNet(published=start == Start.PUBLISHED)
        start_from(network, start, (Start.PUBLISHED, Start.SCRATCH))
        runtime.placed(network)
        pretrained = [*network.stem.parameters(), *network.down.parameters()]
        fresh = [*network.context.parameters(), *network.up.parameters(), *network.head.parameters()]
        pace = 1 if start in list(Start) else TUNING_PACE
        groups = [{"params": pretrained, "lr": 7e-4 * pace}, {"params": fresh, "lr": 3e-3 * pace}]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)

    @classmethod
    def usual_steps(cls, photos: int) -> int:
        return 4500

    def loss(self, rng: Generator, share: float) -> Tensor:
        samples = [self.scenes.make(rng) for _ in range(self.batch)]
        columns = zip(*[(pixels, *targets(labels, exact)) for pixels, labels, exact in samples], strict=True)
        pixels, wanted, weights = (
            torch.from_numpy(np.stack(column)).to(runtime.device()) for column in columns
        )
        return _loss(self.network(pixels), wanted, weights)


def targets(labels: Array, exact: bool) -> tuple[Array, Array]:
    """(2, H, W) face and core maps at the network's stride, and each cell's weight in the loss."""
    face, core, weight = np.zeros((3, *labels.shape), np.float32)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None:
            continue
        inside = labels[box] == number
        # The frame's edge is not the face's: a cut-off face has its core against the frame.
        margins = [
            (int(span.start > 0), int(span.stop < side)) for span, side in zip(box, labels.shape, strict=True)
        ]
        padded = cv2.distanceTransform(np.pad(inside, margins).astype(np.uint8), cv2.DIST_L2, 3)
        depth = np.minimum(
            padded[margins[0][0] :, margins[1][0] :][: inside.shape[0], : inside.shape[1]], 999
        )
        face[box][inside] = 1
        core[box][depth > CORE_DEPTH * depth.max()] = 1
        weight[box][inside] = np.clip(25 / depth.max() - 1, 0, 2)  # a small face counts as much as a large
    edge = cv2.morphologyEx(face, cv2.MORPH_GRADIENT, np.ones((5, 5)))
    maps = (face, core, 1 + (3 if exact else -0.7) * edge, 1 + weight)
    small = np.stack(
        [cv2.resize(m, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA) for m in maps]
    )
    return small[:2], small[2:]


def _loss(logits: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    found = logits.sigmoid()
    dice = (2 * (found * wanted).sum((2, 3)) + 30) / ((found + wanted).sum((2, 3)) + 30)
    return F.binary_cross_entropy_with_logits(logits, wanted, weights) + 0.5 * (1 - dice.mean())

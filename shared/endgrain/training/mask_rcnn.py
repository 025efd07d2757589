"""How the paper's segmenter learns."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torchvision.models.detection import MaskRCNN_ResNet50_FPN_Weights
from torchvision.ops import masks_to_boxes

from endgrain.basics.arrays import Array
from endgrain.paper.mask_rcnn import FULL_SIDE, as_image, mask_rcnn
from endgrain.training.course import SegmenterCourse, Start, published, start_from, take_weights
from endgrain.training.scenes import SceneMaker
from endgrain.vision import runtime
from endgrain.vision.pretrained import RESNET, pretrained

EPOCHS = 30
SMALLEST_FACE = 30
"""In pixels. Less is a sliver at the frame's edge."""


class MaskRcnnCourse(SegmenterCourse):
    batch = 4
    side = FULL_SIDE

    def __init__(self, scenes: SceneMaker, start: str) -> None:
        self.scenes = scenes
        network = self.network = mask_rcnn(scenes.side, from_scratch=start == Start.SCRATCH)
        start_from(network, start, (Start.PUBLISHED, Start.RESNET, Start.SCRATCH))
        if start == Start.PUBLISHED:
            take_weights(network, published(MaskRCNN_ResNet50_FPN_Weights.COCO_V1, Start.RESNET), start)
        elif start == Start.RESNET:
            take_weights(network.backbone.body, pretrained(RESNET).state_dict(), start)
        runtime.placed(network)
        body = set(network.backbone.body.parameters())
        learning = [each for each in network.parameters() if each.requires_grad]
        groups = [
            {"params": [each for each in learning if each in body], "lr": 1e-4},
            {"params": [each for each in learning if each not in body], "lr": 2e-4},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)

    @classmethod
    def usual_steps(cls, photos: int) -> int:
        return -(-EPOCHS * photos // cls.batch)

    def loss(self, rng: Generator, share: float) -> Tensor:
        scenes = [self.scenes.make(rng) for _ in range(self.batch)]
        images = [as_image(np.ascontiguousarray(pixels)) for pixels, _, _ in scenes]
        with runtime.mixed_precision():
            losses = self.network(images, [_target(labels) for _, labels, _ in scenes])
        return torch.stack([loss.float() for loss in losses.values()]).sum()


def _target(labels: Array) -> dict[str, Tensor]:
    numbers = 1 + np.flatnonzero(np.bincount(labels.ravel())[1:] >= SMALLEST_FACE)
    masks = torch.tensor(labels == numbers[:, None, None], dtype=torch.uint8, device=runtime.device())
    boxes = masks_to_boxes(masks)
    boxes[:, 2:] += 1  # to the far edge of the last pixel
    return {"masks": masks, "boxes": boxes, "labels": masks.new_ones(len(masks), dtype=torch.int64)}

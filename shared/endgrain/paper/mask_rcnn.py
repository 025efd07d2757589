"""torchvision's Mask R-CNN, with one class."""

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import FrozenBatchNorm2d

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Stage
from endgrain.vision import runtime
from endgrain.vision.model_files import Model
from endgrain.vision.outline import Outline, distinct, largest_outline, warp

FULL_SIDE = 800
BINARISE_AT = dict.fromkeys(Stage, 0.25) | {Stage.SAWMILL: 0.5, Stage.DISC: 0.5}
CONFIDENCE = 0.5
MASK_SIDE = 2
"""Times the network's input. Masks are drawn at this size, however large the photo."""


def mask_rcnn(side: int, from_scratch: bool = False) -> MaskRCNN:
    """For photos reduced to `side` on their short side. At `FULL_SIDE` it has torchvision's settings.

    A smaller picture has fewer regions to try, in proportion to its area.
    """
    backbone = resnet_fpn_backbone(
        backbone_name="resnet50",
        weights=None,
        norm_layer=nn.BatchNorm2d if from_scratch else FrozenBatchNorm2d,
        trainable_layers=5 if from_scratch else 3,
    )
    area = min(1, (side / FULL_SIDE) ** 2)
    return MaskRCNN(
        backbone,
        num_classes=2,
        min_size=side,
        max_size=side * 1333 // FULL_SIDE,
        rpn_post_nms_top_n_train=round(2000 * area),
        rpn_post_nms_top_n_test=round(1000 * area),
        box_batch_size_per_image=max(16, round(512 * area)),
        box_score_thresh=CONFIDENCE,
    )


def as_image(pixels: Array) -> Tensor:
    return torch.tensor(pixels, device=runtime.device()).permute(2, 0, 1) / 255


class MaskSegmenter:
    def __init__(self, model: Model) -> None:
        self._side = model.card.side
        self._network = runtime.loaded(mask_rcnn(self._side), model.read())

    @torch.inference_mode()
    def outlines(self, pixels: Array, stage: Stage, worth_a_close_up: float) -> list[Outline]:
        height, width = pixels.shape[:2]
        zoom = min(1, MASK_SIDE * self._side / (height * width) ** 0.5)
        size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        view = warp(pixels, np.c_[zoom * np.eye(2), (0, 0)], size)
        [found] = self._network([as_image(view)])
        masks = (found["masks"][:, 0] > BINARISE_AT[stage]).cpu().numpy()
        outlines = map(largest_outline, masks, found["scores"].tolist())
        whole = (outline.scaled(np.array(1 / zoom)) for outline in outlines if outline)
        return distinct(sorted(whole, key=lambda outline: -outline.area))

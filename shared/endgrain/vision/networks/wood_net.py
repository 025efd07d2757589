"""The wood check's network. It keeps its ImageNet features, and only its last layer is ours."""

import timm
from torch import Tensor, nn

from endgrain.vision.pretrained import MOBILENET, normalised, pretrained
from endgrain.vision.views import WOOD_REACHES

FEATURES = 1280


class WoodCheck(nn.Module):
    def __init__(self, published: bool = False) -> None:
        super().__init__()
        self.backbone = (pretrained if published else timm.create_model)(MOBILENET, num_classes=0)
        self.last = nn.Linear(len(WOOD_REACHES) * FEATURES, 1)

    def features(self, views: Tensor) -> Tensor:
        """From (N, len(WOOD_REACHES), WOOD_VIEW, WOOD_VIEW, 3) uint8."""
        pixels = normalised(views.flatten(0, 1)).to(self.last.weight.dtype)
        features: Tensor = self.backbone(pixels).reshape(-1, self.last.in_features)
        return features

    def forward(self, views: Tensor) -> Tensor:
        logits: Tensor = self.last(self.features(views))
        return logits

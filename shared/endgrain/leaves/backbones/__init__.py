"""What turns a photo into features, by name."""

from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.backbones.frozen import Dino, DinoAndMobileNet, MobileNet, ResNet
from endgrain.leaves.backbones.tuned import TunedResNet
from endgrain.leaves.recipe import Recipe, chosen

BACKBONES: dict[str, type[Backbone]] = {
    "dinov2-mobilenet": DinoAndMobileNet,
    "dinov2": Dino,
    "mobilenet": MobileNet,
    "resnet50": ResNet,
    "resnet50-tuned": TunedResNet,
}


def backbone_for(recipe: Recipe) -> Backbone:
    return chosen(BACKBONES, recipe.backbone, "backbone")(recipe)

"""What turns a photo into features, by name."""

from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.backbones.frozen import Dino, DinoAndMobileNet, MobileNet, ResNet
from endgrain.leaves.backbones.learnt import DinoForLeaves
from endgrain.leaves.backbones.tuned import TunedResNet
from endgrain.leaves.backbones.two_views import TwoViews
from endgrain.leaves.recipe import FOR_LEAVES, TWO_VIEWS, Recipe, chosen

BACKBONES: dict[str, type[Backbone]] = {
    TWO_VIEWS: TwoViews,
    FOR_LEAVES: DinoForLeaves,
    "dinov2-mobilenet": DinoAndMobileNet,
    "dinov2": Dino,
    "mobilenet": MobileNet,
    "resnet50": ResNet,
    "resnet50-tuned": TunedResNet,
}


def backbone_for(recipe: Recipe) -> Backbone:
    return chosen(BACKBONES, recipe.backbone, "backbone")(recipe)

"""The networks that can give an embedding: the paper's, and a larger one to put in its place."""

from torch import nn
from torchvision.models import SqueezeNet, resnet18

from endgrain.paper.distances import WIDTH
from endgrain.vision.model_files import EmbedderNetwork


def network_of(backbone: EmbedderNetwork) -> nn.Module:
    """With random weights, and its last layer resized to give `WIDTH` values."""
    network: nn.Module = (
        SqueezeNet("1_1", WIDTH, dropout=0)
        if backbone is EmbedderNetwork.SQUEEZENET
        else resnet18(num_classes=WIDTH)
    )
    return network

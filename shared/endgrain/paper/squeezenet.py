"""SqueezeNet 1.1, with its last convolution resized to give an embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.models import SqueezeNet

from endgrain.arrays import Array
from endgrain.paper.distances import WIDTH
from endgrain.paper.patch import VIEW
from endgrain.vision import runtime
from endgrain.vision.pretrained import as_input

CROP = 224
BATCH = 32


def squeezenet() -> SqueezeNet:
    return SqueezeNet("1_1", num_classes=WIDTH)


@torch.inference_mode()
def embed(network: SqueezeNet, views: Sequence[Array]) -> Array:
    """(N, WIDTH), from the middle of each view."""
    middle = slice((VIEW - CROP) // 2, (VIEW + CROP) // 2)
    batches = (np.stack(views[at : at + BATCH])[:, middle, middle] for at in range(0, len(views), BATCH))
    return np.concatenate([network(as_input(batch)).cpu().numpy() for batch in batches])


def load_squeezenet(weights: bytes) -> SqueezeNet:
    return runtime.loaded(squeezenet(), weights)

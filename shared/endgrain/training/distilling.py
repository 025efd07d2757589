"""A start for SqueezeNet that needs no weights of its own: it learns to see what ResNet-18 sees."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.basics.arrays import Array
from endgrain.paper.networks import network_of
from endgrain.training.course import Course
from endgrain.training.norms import add_norms, fold_added_norms
from endgrain.vision import runtime
from endgrain.vision.model_files import EmbedderNetwork
from endgrain.vision.pretrained import SMALL_RESNET, as_input, pretrained

SIDE = 112
PICTURE_SIDE = 160
"""To which photos are reduced, so that a part of one is seen at about its own scale."""
RATE = 4e-3
SMALLEST_PART = 0.5
"""Of a picture's width."""


class DistillingCourse(Course):
    """SqueezeNet's last convolution gives, at every place, the 256 values of the teacher's third stage."""

    batch = 16

    def __init__(self, sets: Sequence[Sequence[Array]]) -> None:
        """Each of the `sets` of pictures is drawn from equally often."""
        self._sets = sets
        self._teacher = pretrained(SMALL_RESNET, features_only=True, out_indices=(3,))
        runtime.fold_norms(self._teacher)
        self._teacher.to(runtime.precision())
        self.network = network_of(EmbedderNetwork.SQUEEZENET)
        add_norms(self.network.get_submodule("features"))
        self.optimiser = torch.optim.AdamW(runtime.placed(self.network).parameters(), RATE, fused=True)

    def loss(self, rng: Generator, share: float) -> Tensor:
        drawn = (self._sets[at] for at in rng.integers(len(self._sets), size=self.batch).tolist())
        pictures = as_input(np.stack([_part(rng, each[int(rng.integers(len(each)))]) for each in drawn]))
        with torch.no_grad():
            [wanted] = self._teacher(pictures.to(runtime.precision()))
        with runtime.mixed_precision():
            given = self.network.get_submodule("classifier.1")(
                self.network.get_submodule("features")(pictures)
            )
        # SqueezeNet has no padding where it strides, so its first place lies at the teacher's second.
        wanted = wanted[..., 1:, 1:].float()
        return F.mse_loss(given.float(), wanted) / torch.var(wanted)

    def finished(self) -> nn.Module:
        fold_added_norms(self.network.eval())
        return self.network


def _part(rng: Generator, picture: Array) -> Array:
    """A square of it, turned and tinted at random."""
    size = np.array(picture.shape[1::-1])
    width = size.min() * min(1, rng.uniform(SMALLEST_PART, 2 - SMALLEST_PART))
    centre = rng.uniform(width / 2, size - width / 2)
    placing: Array = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), SIDE / width)
    placing[:, 2] += SIDE / 2 - centre
    gains = rng.uniform(0.7, 1.2) * rng.uniform(0.85, 1.15, 3) * (1, 1, rng.uniform(0.1, 1.9) ** 0.5)
    return cv2.transform(cv2.warpAffine(picture, placing, (SIDE, SIDE)), np.diag(gains))

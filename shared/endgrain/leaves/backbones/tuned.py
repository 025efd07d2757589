"""Fang et al. (2023): ResNet-50 keeps its 1,000-way layer, gains a class layer, and is fine-tuned."""

import copy
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import nn

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves.backbones.base import Backbone
from endgrain.leaves.recipe import RESNET_BLOCKS
from endgrain.vision import runtime
from endgrain.vision.pretrained import CLASSIC_RESNET, RESNET, as_input, pretrained

SIDE = 224
BATCH = 20
RATE = 3e-4
CLASSIC = "classic"
"""Marks a state that was tuned from torchvision's weights. Release 0.1.0 tuned timm's, which do far worse."""


class TunedResNet(Backbone):
    """It sees the whole photo, as in the paper. An observation is the input of the first tuned layer."""

    learns = True
    parts = (1000,)
    published = CLASSIC_RESNET
    tuned: nn.Module
    class_layer: nn.Linear

    @torch.inference_mode()
    def observe(self, photo: bytes) -> Array:
        pixels = cv2.resize(decode(photo, 2 * SIDE).pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        with runtime.mixed_precision():
            activations: torch.Tensor = self._halves[0](as_input(pixels[None]))
        return activations[0].half().cpu().numpy()

    def fit(self, observations: Array, labels: Array) -> None:
        torch.manual_seed(self.recipe.seed)
        self._start(int(labels.max()) + 1)
        network = nn.Sequential(self.tuned, self.class_layer).train()
        optimiser = torch.optim.Adam(network.parameters(), RATE, fused=True)
        batches = -(-len(labels) // BATCH)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.recipe.epochs * batches)
        targets = torch.tensor(labels, device=runtime.device())
        for _ in range(self.recipe.epochs):
            for rows in torch.randperm(len(labels)).tensor_split(batches):
                with runtime.mixed_precision():
                    loss = nn.functional.cross_entropy(
                        network(_batch(observations[rows.numpy()])), targets[rows]
                    )
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                schedule.step()
        network.eval()

    @torch.inference_mode()
    def features(self, observations: Array) -> Array:
        with runtime.mixed_precision():
            values = [
                self.tuned(_batch(observations[at : at + BATCH])) for at in range(0, len(observations), BATCH)
            ]
        return torch.cat(values).float().cpu().numpy()

    @torch.inference_mode()
    def logits(self, features: Array) -> Array:
        return np.asarray(self.class_layer(torch.tensor(features, device=runtime.device())).cpu())

    def state(self) -> dict[str, Array]:
        weights = nn.Sequential(self.tuned, self.class_layer).state_dict()
        mark = {CLASSIC: np.ones(1)} if self.published == CLASSIC_RESNET else {}
        return {name: value.cpu().numpy() for name, value in weights.items()} | mark

    def restore(self, state: dict[str, Array], features: Array) -> None:
        self.published = CLASSIC_RESNET if CLASSIC in state else RESNET
        self._start(len(state["1.bias"]))
        weights = {name: torch.tensor(value) for name, value in state.items() if name != CLASSIC}
        nn.Sequential(self.tuned, self.class_layer).load_state_dict(weights)

    def _start(self, species: int) -> None:
        self.tuned = copy.deepcopy(self._halves[1])
        self.class_layer = nn.Linear(self.parts[0], species, device=runtime.device())

    @cached_property
    def _halves(self) -> tuple[nn.Module, nn.Module]:
        """The layers that stay as published, and those to tune. The stem goes with the first block."""
        net = pretrained(self.published)
        first, *others = net.layer1 + net.layer2 + net.layer3 + net.layer4
        blocks = [nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, first), *others]
        kept = RESNET_BLOCKS - self.recipe.tuned_blocks
        return nn.Sequential(*blocks[:kept]), nn.Sequential(*blocks[kept:], net.global_pool, net.fc).eval()


def _batch(observations: Array) -> torch.Tensor:
    return torch.tensor(observations).to(
        runtime.device(), runtime.precision(), memory_format=torch.channels_last
    )

"""Trains the face segmenter."""

import math
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from endgrain.arrays import Array
from endgrain.training.fitting import OnStep, save_weights
from endgrain.training.scenes import SceneMaker
from endgrain.vision import runtime
from endgrain.vision.segmenter.network import STRIDE, FaceNet

BATCH = 12
CORE_DEPTH = 0.4
"""A core is what lies this share of the way, or more, from a face's edge to its deepest point."""
CHECKPOINT_EVERY = 100


def train_segmenter(data: Path, out: Path, steps: int, seed: int, on_step: OnStep) -> None:
    """Writes weights to `out` as it goes, and resumes from the checkpoint beside it."""
    torch.manual_seed(seed)
    checkpoint = out.with_suffix(".checkpoint")
    network = runtime.placed(FaceNet(pretrained=not checkpoint.exists()))
    pretrained = [*network.stem.parameters(), *network.down.parameters()]
    fresh = [*network.context.parameters(), *network.up.parameters(), *network.head.parameters()]
    optimiser = torch.optim.AdamW([{"params": pretrained}, {"params": fresh}], weight_decay=0.02, fused=True)
    start = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=runtime.device(), weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        start = saved["step"]
    scenes = SceneMaker(data, np.random.default_rng(seed))
    for step in range(start + 1, steps + 1):
        pace = min(1, step / 50) * (0.01 + 0.495 * (1 + math.cos(math.pi * step / steps)))
        for group, rate in zip(optimiser.param_groups, (7e-4, 3e-3), strict=True):
            group["lr"] = rate * pace
        rng = np.random.default_rng([seed, step])
        samples = [scenes.make(rng) for _ in range(BATCH)]
        columns = zip(*[(pixels, *targets(labels, exact)) for pixels, labels, exact in samples], strict=True)
        pixels, wanted, weights = (
            torch.from_numpy(np.stack(column)).to(runtime.device()) for column in columns
        )
        loss = _loss(network(pixels), wanted, weights)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        on_step(step, loss.item())
        if step % CHECKPOINT_EVERY == 0 or step == steps:
            state = network.state_dict()
            partial = checkpoint.with_suffix(".partial")
            torch.save({"network": state, "optimiser": optimiser.state_dict(), "step": step}, partial)
            partial.replace(checkpoint)
            save_weights(network, out)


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

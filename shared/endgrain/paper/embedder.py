"""From the views of faces to their embeddings."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn import functional as F

from endgrain.basics.arrays import Array
from endgrain.paper.distances import WIDTH
from endgrain.paper.networks import network_of
from endgrain.paper.patch import CROP, VIEW
from endgrain.vision import runtime
from endgrain.vision.model_files import EmbedderNetwork, Model
from endgrain.vision.pretrained import as_input

BATCH = 32
TURNS = 8
WHITENING = "whitening."
"""Begins the names of its weights, beside the network's own, in a model's file."""


class Whitening(nn.Module):
    """Evens out how the views of one end vary, and gives each a length of 1."""

    mean: Tensor
    axes: Tensor

    def __init__(self, mean: Tensor, axes: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean.float())
        self.register_buffer("axes", axes.float())

    def forward(self, embeddings: Tensor) -> Tensor:
        return F.normalize((embeddings - self.mean) @ self.axes)


class Embedder:
    """With no `whitening` it is the paper's, and looks at each view once. With it, at `TURNS` turns."""

    def __init__(self, network: nn.Module, side: int, whitening: Whitening | None = None) -> None:
        self.network, self.side, self.whitening = network, side, whitening

    @classmethod
    def of(cls, model: Model) -> "Embedder":
        weights, network = load(model.read()), network_of(model.card.backbone or EmbedderNetwork.SQUEEZENET)
        own = {
            name: weights.pop(WHITENING + name) for name in ("mean", "axes") if WHITENING + name in weights
        }
        network.load_state_dict(weights)
        return cls(runtime.placed(network.eval()), model.card.side, Whitening(**own) if own else None)

    def state_dict(self) -> dict[str, Tensor]:
        own = self.whitening.state_dict(prefix=WHITENING) if self.whitening else {}
        return self.network.state_dict() | own

    @torch.inference_mode()
    def embed(self, views: Sequence[Array]) -> Array:
        """(N, WIDTH)"""
        if self.whitening is None:
            return self.mean_over_turns(views, 1).numpy()
        return np.asarray(self.whitening(self.mean_over_turns(views, TURNS)))

    @torch.inference_mode()
    def mean_over_turns(self, views: Sequence[Array], turns: int = TURNS) -> Tensor:
        means = [torch.empty(0, WIDTH)]
        for at in range(0, len(views), BATCH // turns):
            small = [reduced(view, self.side) for view in views[at : at + BATCH // turns]]
            crops = [cropped(view, self.side, 360 * turn / turns) for view in small for turn in range(turns)]
            embeddings = self.network(as_input(np.stack(crops))).float()
            means.append(embeddings.view(-1, turns, WIDTH).mean(dim=1).cpu())
        return torch.cat(means)


def reduced(view: Array, side: int) -> Array:
    """A view for a network that takes `side` pixels, with the paper's margin to crop from."""
    return cv2.resize(view, (round(side * VIEW / CROP),) * 2, interpolation=cv2.INTER_AREA)


def cropped(view: Array, side: int, degrees: float, corner: Array | None = None) -> Array:
    """Of the turned view: its middle, unless a `corner` is given."""
    placing: Array = cv2.getRotationMatrix2D(((len(view) - 1) / 2,) * 2, degrees, 1)
    placing[:, 2] -= (len(view) - side) / 2 if corner is None else corner
    return cv2.warpAffine(view, placing, (side, side))

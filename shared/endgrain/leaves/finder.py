"""Finding the subject leaf against any background: a small network on top of frozen DINOv2."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from endgrain.basics.arrays import Array
from endgrain.leaves import weights
from endgrain.leaves.cutout import CUTOUT_SIDE, Cutout, NoLeaf, require_length
from endgrain.leaves.masks import box_around, cropped, filled, grown, outlines, reduced, shrunk
from endgrain.vision import runtime
from endgrain.vision.pretrained import DINO, as_input, frozen

SIDE = 224
GRID = SIDE // 14
DEPTHS = (4, 11)
WIDTH = 96
MOST_DOUBT = 0.25
"""With more undecided area than this, as a share of the subject, the cut is a smear across several leaves."""


class Marks(NamedTuple):
    """Logits."""

    presence: torch.Tensor
    """(N,): the picture shows a leaf."""
    rough: torch.Tensor
    """(N, 1, GRID, GRID): the patch is part of the subject."""
    fine: torch.Tensor
    """(N, 1, SIDE, SIDE): the pixel is."""


class FinderHead(nn.Module):
    """DINOv2's patches choose the subject, and the pixels give it an edge."""

    def __init__(self) -> None:
        super().__init__()
        self.presence = nn.Linear(2 * 384, 1)
        self.narrow = nn.Linear(len(DEPTHS) * 384, WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(GRID * GRID, WIDTH))
        self.choose = nn.ModuleList(_layer(WIDTH, WIDTH, dilation=step) for step in (1, 3))
        self.compare = _layer(2 * WIDTH, 32)
        self.rough = nn.Conv2d(32, 1, 1)
        self.halved, self.quartered = _layer(6, 16, stride=2), _layer(16, 32, stride=2)
        self.join_quartered = nn.Sequential(_layer(64, 32), _layer(32, 16, dilation=2))
        self.join_halved = _layer(32, 16)
        self.fine = nn.Sequential(nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, pictures: torch.Tensor, tokens: torch.Tensor) -> Marks:
        last = tokens[..., -384:]
        presence = self.presence(torch.cat([last[:, 0], last[:, 1:].mean(dim=1)], dim=1))[:, 0]
        patches = (self.narrow(tokens[:, 1:]) + self.places).unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2)
        for layer in self.choose:
            patches = patches + layer(patches)
        middle = patches[..., 5:11, 5:11].mean(dim=(2, 3), keepdim=True)
        patches = self.compare(torch.cat([patches, patches - middle], dim=1))
        rough = self.rough(patches)
        share = rough.detach().sigmoid() ** 4 + 1e-6
        colours = functional.avg_pool2d(pictures, SIDE // GRID) * share
        own = colours.sum(dim=(2, 3), keepdim=True) / share.sum(dim=(2, 3), keepdim=True)
        halved = self.halved(torch.cat([pictures, (2 * (pictures - own)).abs().tanh()], dim=1))
        quartered = self.join_quartered(_joined(self.quartered(halved), patches))
        return Marks(presence, rough, self.fine(self.join_halved(_joined(halved, quartered))))


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _joined(fine: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
    return torch.cat([fine, functional.interpolate(coarse, fine.shape[2:], mode="bilinear")], dim=1)


def squared(pixels: Array) -> Array:
    return cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def tokens_of(pictures: torch.Tensor) -> torch.Tensor:
    """(N, 1 + GRID * GRID, 384 a depth), with the class token first."""
    # Never bfloat16: a few pixels more or less of the mark can change the crop, or turn the leaf over.
    layers = frozen(DINO, torch.float32, img_size=SIDE).forward_intermediates(
        pictures,
        list(DEPTHS),
        return_prefix_tokens=True,
        norm=True,
        output_fmt="NLC",
        intermediates_only=True,
    )
    return torch.cat([torch.cat([whole, patches], dim=1) for patches, whole in layers], dim=2)


@cache
def _head() -> FinderHead:
    return runtime.loaded(FinderHead(), weights.FINDER.read_bytes())


@torch.inference_mode()
def look(pixels: Array) -> tuple[float, Array]:
    """The logit of there being a leaf, and (SIDE, SIDE) logits of the subject."""
    picture = as_input(squared(pixels)[None])
    marks: Marks = _head()(picture, tokens_of(picture))
    return float(marks.presence), marks.fine[0, 0].cpu().numpy()


def cut_from_scene(pixels: Array, logits: Array) -> tuple[float, Cutout]:
    """A second, closer look at what `look` has marked: the logit of its being a leaf, and its cut."""
    box = box_around(_subject(logits)) * np.repeat(np.divide(pixels.shape[:2], SIDE), 2)
    crop = cropped(pixels, box)
    require_length(max(crop.shape[:2]) if crop.size else 0)
    crop = reduced(crop, CUTOUT_SIDE)
    presence, logits = look(crop)
    logits = cv2.resize(logits, crop.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    subject = _subject(logits)
    if np.count_nonzero(shrunk(np.abs(logits) < 1.5, 3) & grown(subject, 10)) > MOST_DOUBT * subject.sum():
        raise NoLeaf
    opacity = np.clip(0.5 + logits / 3, 0, 1) * grown(subject, 2)
    return presence, Cutout(crop.astype(np.float32), opacity.astype(np.float32), box)


def _subject(logits: Array) -> Array:
    """The largest marked piece, with any leaflets that nearly touch it."""
    marked = logits > 0
    if not marked.any():
        raise NoLeaf
    return np.asarray(marked & filled(outlines(grown(marked, max(marked.shape) // 70))[0], marked.shape))

"""Finds the point that the rings are drawn round."""

from collections.abc import Sequence

import numpy as np

from endgrain.arrays import Array
from endgrain.vision import weights
from endgrain.vision.inference import Network
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.texture import Texture
from endgrain.vision.views import PITH_VIEW

STRIDE = 4
USUAL_OFFSET = 0.08
"""Radii from the centre over which a pith becomes e times less likely."""

_NETWORK = Network.shipped("pith", weights.PITH)
_CELLS = np.dstack(np.meshgrid(*[np.arange(PITH_VIEW // STRIDE)] * 2)).reshape(-1, 2)
_UNUSUAL = np.linalg.norm(_CELLS - _CELLS.mean(axis=0), axis=1) * 2 * STRIDE / RADIUS / USUAL_OFFSET
_MARGIN = (SIDE // 2 - PITH_VIEW) // 2


def pith_view(texture: Texture, margin: int = 0) -> Array:
    """(SIDE / 2, SIDE / 2, 2) less a margin: the rings, and the tone, where the pith is often a dark spot."""
    middle = (slice(margin, SIDE // 2 - margin),) * 2
    return np.dstack([texture.levels[1][middle], np.clip(4 * texture.tone[middle], -3, 3)])


def find_piths(textures: Sequence[Texture]) -> list[Array]:
    """x and y in patch pixels."""
    views = (pith_view(each, _MARGIN).transpose(2, 0, 1) for each in textures)
    both_ways = _NETWORK([np.stack([view, view[:, ::-1, ::-1]]) for view in views])
    return [_peak((upright + turned[::-1, ::-1]).ravel() / 2 - _UNUSUAL) for upright, turned in both_ways]


def _peak(logits: Array) -> Array:
    near = np.abs(_CELLS - _CELLS[logits.argmax()]).max(axis=1) <= 2
    chance = np.exp(logits[near] - logits.max())
    return np.asarray(2 * (_MARGIN + STRIDE * (chance @ _CELLS[near] / chance.sum() + 0.5)))

"""Finds the point that the rings are drawn round."""

from collections.abc import Sequence

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision import weights
from endgrain.vision.inference import Network
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.texture import Texture
from endgrain.vision.views import PITH_VIEW

STRIDE = 4
"""Pixels of the view to a cell of the network's output, as its layers give."""
USUAL_OFFSET = 0.08
"""Radii from the centre over which a pith becomes e times less likely. Set by hand: less lets fewer knots
pass for the pith, but misses more piths that lie off centre."""
TONE_GAIN, STRONGEST_TONE = 4, 3
"""They bring the tone to the rings' range. Set by hand; the network is trained for them."""
PEAK_REACH = 2
"""Cells on each side of the likeliest that are averaged. Set by hand, to keep a rival peak out."""

_NETWORK = Network.shipped("pith", weights.PITH)
_CELLS = np.dstack(np.meshgrid(*[np.arange(PITH_VIEW // STRIDE)] * 2)).reshape(-1, 2)
_UNUSUAL = np.linalg.norm(_CELLS - _CELLS.mean(axis=0), axis=1) * 2 * STRIDE / RADIUS / USUAL_OFFSET
_MARGIN = (SIDE // 2 - PITH_VIEW) // 2


def pith_view(texture: Texture, margin: int = 0) -> Array:
    """(SIDE / 2, SIDE / 2, 2) less a margin: the rings, and the tone, where the pith is often a dark spot."""
    middle = (slice(margin, SIDE // 2 - margin),) * 2
    tone = np.clip(TONE_GAIN * texture.tone[middle], -STRONGEST_TONE, STRONGEST_TONE)
    return np.dstack([texture.levels[1][middle], tone])


def find_piths(textures: Sequence[Texture]) -> list[Array]:
    """x and y in patch pixels."""
    views = (pith_view(each, _MARGIN).transpose(2, 0, 1) for each in textures)
    both_ways = _NETWORK([np.stack([view, view[:, ::-1, ::-1]]) for view in views])
    return [_peak((upright + turned[::-1, ::-1]).ravel() / 2 - _UNUSUAL) for upright, turned in both_ways]


def _peak(logits: Array) -> Array:
    near = np.abs(_CELLS - _CELLS[logits.argmax()]).max(axis=1) <= PEAK_REACH
    chance = np.exp(logits[near] - logits.max())
    return np.asarray(2 * (_MARGIN + STRIDE * (chance @ _CELLS[near] / chance.sum() + 0.5)))

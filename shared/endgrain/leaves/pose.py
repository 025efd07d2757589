"""How a leaf lies: where its blade is, and which way its midrib runs."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.masks import grown, outlines, shrunk

FILL = 0.9
STALK = 0.04
"""Parts of less than this radius are stalk, as a share of the root of the leaf's area."""
HEADINGS = np.arange(360) * np.pi / 360
AXES = np.stack([np.cos(HEADINGS), np.sin(HEADINGS)])
SLENDER = 0.4
"""A leaf narrower than this stands on its length, though a bent needle mirrors better across it."""


class LeafPose:
    def __init__(self, mask: Array) -> None:
        self._mask, self._blade = mask, _blade(mask)
        moments = cv2.moments(self._blade.view(np.uint8), binaryImage=True)
        self._area = moments["m00"]
        self._centre = np.array([moments["m10"], moments["m01"]]) / self._area
        self._hull = cv2.convexHull(np.concatenate(outlines(self._blade))).reshape(-1, 2)

    def stalk_down(self, side: int) -> Array:
        """The 2 x 3 transform that stands the blade in a square. Without a stalk, the heavier end is down."""
        mirroring, _ = self._mirroring()
        length, stalk = np.ptp(self._hull @ AXES, axis=0), self._stalk()
        length /= max(1, length.max())
        reach = length * (2.5 if length.min() < SLENDER else 0.5)
        turn = _turn(HEADINGS[(mirroring + reach + 0.4 * np.abs(stalk @ AXES)).argmax()])
        heights = (self._hull - self._centre) @ turn[1]
        heaviness = -(heights.max() + heights.min()) / max(1, np.ptp(heights))
        return self._placing(turn if stalk @ turn[1] + 2 * heaviness >= 0 else -turn, side)

    def either_way_up(self, side: int) -> Array:
        """The same with the tip at either end, along a line that mirrors the leaf well and reaches far."""
        mirroring, extent = self._mirroring()
        length = np.ptp(np.cos(HEADINGS[:, None] - 2 * HEADINGS) * extent, axis=1)
        return self._placing(_turn(HEADINGS[(mirroring + 0.5 * length / length.max()).argmax()]), side)

    def _placing(self, turn: Array, side: int) -> Array:
        low, high = (self._hull @ turn.T).min(axis=0), (self._hull @ turn.T).max(axis=0)
        scale = FILL * side / max(1, (high - low).max())
        return np.asarray(np.c_[scale * turn, side / 2 - scale * (low + high) / 2])

    def _mirroring(self) -> tuple[Array, Array]:
        """How well each heading mirrors the leaf, and how far the leaf reaches all round."""
        reach = 1 + 1.15 * np.linalg.norm(self._hull - self._centre, axis=1).max()
        flags, size = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS, (64, len(HEADINGS))
        polar = cv2.warpPolar(self._mask.astype(np.float32), size, self._centre.tolist(), float(reach), flags)
        radii = np.arange(64)
        # A mirror about angle a maps t to 2a - t, so every overlap is in one circular convolution.
        overlap = np.fft.irfft(np.fft.rfft(polar, axis=0) ** 2 @ radii) / (polar**2 @ radii).sum()
        return overlap, (polar * radii).max(axis=1)

    def _stalk(self) -> Array:
        """Its direction, which is shorter than 1 for a stub, or for thin parts on all sides."""
        points = cv2.findNonZero((self._mask & ~grown(self._blade, 2)).view(np.uint8))
        if points is None:
            return np.zeros(2)
        offsets = points.reshape(-1, 2) - self._centre
        directions = offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-6)
        return np.asarray(directions.sum(axis=0) / (len(directions) + 0.004 * self._area))


def _turn(heading: float) -> Array:
    return np.array([[np.sin(heading), -np.cos(heading)], [np.cos(heading), np.sin(heading)]])


def _blade(mask: Array) -> Array:
    """The leaf without its stalk, which may be bent, torn off or too thin to see."""
    area = np.count_nonzero(mask)
    radius = round(STALK * np.sqrt(area))
    _, parts, facts, _ = cv2.connectedComponentsWithStats(shrunk(mask, radius).view(np.uint8))
    areas = facts[:, cv2.CC_STAT_AREA] * (np.arange(len(facts)) > 0)
    blade = grown((areas > 0.01 * areas.sum()).take(parts), 2 * radius) & mask
    return blade if np.count_nonzero(blade) > area / 2 else mask  # a sprig of needles is all stalk

"""A leaf's portrait: upright, of one size and one colour, on white."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.leaves.cutout import Cutout, NoLeaf
from endgrain.leaves.masks import grown, shrunk, spread_from

SIDE = 224
FILL = 0.9
GREEN = np.array([88, 118, 58], np.float32)
RELIEF = 0.2
STALK = 0.04
"""Parts of less than this radius are stalk, as a share of the root of the leaf's area."""
BITE = 0.01
ANGLES = 360


@dataclass(frozen=True)
class Portrait:
    pixels: Array
    """(SIDE, SIDE, 3) uint8 RGB. The midrib is vertical, with the tip at either end."""
    opacity: Array
    """(SIDE, SIDE) float32."""


def portray(cutout: Cutout) -> Portrait:
    """Colour, exposure and contrast say more about the light than the species, so all three are set anew."""
    mask = cutout.opacity > 0.5
    if not mask.any():
        raise NoLeaf
    placing = _placing(_blade(mask), mask)
    layers = np.dstack([_relief(cutout.pixels, mask), np.maximum(cutout.opacity, _bites(mask))])
    doubled = cv2.warpAffine(layers, 2 * placing, (2 * SIDE,) * 2, flags=cv2.INTER_LINEAR)
    relief, opacity = cv2.split(cv2.resize(doubled, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    leaf = GREEN * (1 + RELIEF * relief[..., None])
    pixels = 255 + opacity[..., None] * (leaf - 255)
    return Portrait(pixels.clip(0, 255).round().astype(np.uint8), opacity)


def both_ways_up(picture: Array) -> Array:
    """Tip and base are often too alike to tell apart, so a backbone sees both and takes the mean."""
    return np.stack([picture, picture[::-1, ::-1]])


def _blade(mask: Array) -> Array:
    """The leaf without its stalk, which may be bent, torn off or too thin to see."""
    radius = round(STALK * np.sqrt(mask.sum()))
    _, parts, facts, _ = cv2.connectedComponentsWithStats(shrunk(mask, radius).astype(np.uint8))
    areas = facts[:, cv2.CC_STAT_AREA] * (np.arange(len(facts)) > 0)
    blade = grown((areas > 0.01 * areas.sum())[parts], 2 * radius) & mask
    return blade if blade.sum() > mask.sum() / 2 else mask  # a sprig of needles is all stalk


def _bites(mask: Array) -> Array:
    """Small holes, which are an insect's doing and are painted over."""
    _, gaps, facts, _ = cv2.connectedComponentsWithStats((~mask).astype(np.uint8), connectivity=4)
    small = facts[:, cv2.CC_STAT_AREA] < BITE * mask.sum()
    return grown(small[gaps], 2)


def _relief(pixels: Array, mask: Array) -> Array:
    """Veins and folds at unit variance. The rim, which the background tints, takes its neighbours' values."""
    size = np.sqrt(mask.sum())
    rim = max(2, round(size / 80))
    inside = shrunk(mask, rim)
    inside = inside if inside.any() else mask
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) + 8
    grey = np.where(inside, grey, spread_from(grey, inside, rim + 1))
    relief = grey / spread_from(grey, inside, round(size / 6)) - 1
    coarse = cv2.GaussianBlur(relief, (0, 0), size / 200)
    return np.asarray(np.clip(relief / (coarse[inside].std() + 0.02), -3.5, 3.5), np.float32)


def _placing(blade: Array, mask: Array) -> Array:
    """The 2 x 3 transform that stands the blade upright in the middle of the portrait."""
    points = cv2.findNonZero(blade.astype(np.uint8)).reshape(-1, 2)
    hull = cv2.convexHull(points).reshape(-1, 2)
    heading = _midrib(mask, points.mean(axis=0), hull)
    turn = np.array([[np.sin(heading), -np.cos(heading)], [np.cos(heading), np.sin(heading)]])
    low, high = (hull @ turn.T).min(axis=0), (hull @ turn.T).max(axis=0)
    scale = FILL * SIDE / max(1, (high - low).max())
    return np.asarray(np.c_[scale * turn, SIDE / 2 - scale * (low + high) / 2])


def _midrib(mask: Array, centre: Array, hull: Array) -> float:
    """The heading of the line that mirrors the leaf well, and along which it reaches far."""
    reach = 1.15 * np.linalg.norm(hull - centre, axis=1).max()
    flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(mask.astype(np.float32), (64, ANGLES), centre.tolist(), float(reach), flags)
    radii = np.arange(64)
    # A mirror about angle a maps t to 2a - t, so every overlap is in one circular convolution.
    overlap = np.fft.irfft(np.fft.rfft(polar, axis=0) ** 2 @ radii) / (polar**2 @ radii).sum()
    headings = np.arange(ANGLES) * np.pi / ANGLES
    extent = (polar * radii).max(axis=1)
    spans = np.cos(headings[:, None] - 2 * headings) * extent
    length = np.ptp(spans, axis=1)
    return float(headings[(overlap + 0.5 * length / length.max()).argmax()])

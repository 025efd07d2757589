"""Where the leaf is in a photo: on a plain surface, or on a card that lies on one."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.backdrop import contrast
from endgrain.leaves.masks import filled, grown, outlines, shrunk

MIN_CONTRAST = 3.5
MIN_AREA = 60
MAX_RIM_SHARE = 0.2
"""What covers more of a surface's rim than this is another surface."""


@dataclass(frozen=True)
class Location:
    leaf: Array
    surface: Array
    """Masks of the leaf, and of the surface that is seen around it."""


def locate(pixels: Array) -> Location | None:
    found = _objects(pixels, np.ones(pixels.shape[:2], bool), depth=2)
    return max(found, key=lambda each: _prominence(pixels, each.leaf), default=None)


def _objects(pixels: Array, surface: Array, depth: int) -> Iterator[Location]:
    rim = surface & ~shrunk(surface, 4)
    if rim.sum() < MIN_AREA:
        return
    seen = surface & (contrast(pixels, rim) < MIN_CONTRAST)
    apart = surface & (contrast(pixels, seen | rim) > MIN_CONTRAST)
    for outline in outlines(grown(apart, 1))[:4]:
        region = shrunk(filled(outline, surface.shape), 1)
        if region.sum() < MIN_AREA:
            return
        rim_share = (region & rim).sum() / rim.sum()
        if rim_share < MAX_RIM_SHARE and not _is_card(outline) and not (rim_share and _is_cut_card(outline)):
            yield Location(region, surface & ~grown(apart | region, 1))
        elif depth:
            yield from _objects(pixels, shrunk(region, 3), depth - 1)


def _is_card(outline: Array) -> bool:
    """Four straight sides, in any perspective. An ellipse's four best corners hold 64% of it."""
    corners = cv2.approxPolyDP(cv2.convexHull(outline), 0.02 * cv2.arcLength(outline, True), True)
    area = cv2.contourArea(outline)
    _, (width, height), _ = cv2.minAreaRect(outline)
    return len(corners) == 4 and area > 0.8 * width * height and cv2.contourArea(corners) > 0.9 * area


def _is_cut_card(outline: Array) -> bool:
    """The frame adds a straight side for each corner that it cuts off."""
    corners = cv2.approxPolyDP(cv2.convexHull(outline), 0.008 * cv2.arcLength(outline, True), True)
    return len(corners) <= 7 and abs(cv2.contourArea(corners) / cv2.contourArea(outline) - 1) < 0.03


def _prominence(pixels: Array, region: Array) -> float:
    """Large, central and green wins over a coin, a label or a corner of the table."""
    red, green, blue = np.median(pixels[region], axis=0) + 10
    greenness = np.clip(green / blue, 0.7, 1.5) * np.clip(green / red, 0.7, 1.1)
    offset = np.argwhere(region).mean(axis=0) / region.shape - 0.5
    return float(region.sum() * greenness**4 * np.exp(-8 * offset @ offset))

"""Cutting the leaf out of a photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves.backdrop import contrast
from endgrain.leaves.locate import MIN_CONTRAST, locate
from endgrain.leaves.masks import filled, grown, outlines, reduced, shrunk, spread_from

DECODED_SIDE = 1600
SEARCH_SIDE = 256
CUTOUT_SIDE = 512
MIN_LENGTH = 48


class NoLeaf(ValueError):
    """A readable photo shows no leaf to judge. The text is the reason to give the user."""

    def __init__(self, reason: str = "no leaf stands out from a plain background") -> None:
        super().__init__(reason)


@dataclass(frozen=True)
class Cutout:
    pixels: Array
    """(H, W, 3) float32 RGB around the leaf."""
    opacity: Array
    """(H, W), from 0 on the background to 1 on the leaf."""


def cut_out(photo: bytes) -> Cutout:
    pixels = decode(photo, DECODED_SIDE).pixels
    location = locate(reduced(pixels, SEARCH_SIDE))
    if location is None or not location.surface.any():
        raise NoLeaf
    left, top, width, height = cv2.boundingRect(location.leaf.astype(np.uint8))
    margin = 4 + max(width, height) // 10
    box = np.array(
        [max(0, top - margin), top + height + margin, max(0, left - margin), left + width + margin]
    )
    crop = _cropped(pixels, box * np.repeat(np.divide(pixels.shape[:2], location.leaf.shape), 2))
    crop = reduced(crop, CUTOUT_SIDE).astype(np.float32)
    near, surface = (
        cv2.resize(_cropped(mask, box).astype(np.uint8), crop.shape[1::-1]) > 0
        for mask in (grown(location.leaf, 3), location.surface)
    )
    if not surface.any():
        raise NoLeaf
    return Cutout(crop, _opacity(crop, _leaf_mask(contrast(crop, surface), near)))


def _cropped(picture: Array, box: Array) -> Array:
    top, bottom, left, right = np.round(box).astype(int)
    return picture[top:bottom, left:right]


def _leaf_mask(apart: Array, near: Array) -> Array:
    apart = cv2.blur(apart, (3, 3)) * near
    if not (apart > MIN_CONTRAST).any():
        raise NoLeaf
    mask = apart > max(MIN_CONTRAST, 0.35 * np.percentile(apart[apart > MIN_CONTRAST], 70))
    outline = outlines(grown(mask, 3))[0]  # grown, to keep leaflets whose thin stalks are lost
    mask &= filled(outline, mask.shape)
    length = 2 * cv2.minEnclosingCircle(outline)[1]
    if length < MIN_LENGTH:
        raise NoLeaf(f"the leaf is {length:.0f} pixels long, and at least {MIN_LENGTH} are needed")
    # A gap is a hole only if the surface shows through it; otherwise it is a dull patch of the leaf.
    count, gaps = cv2.connectedComponents((~mask).astype(np.uint8), connectivity=4)
    sizes = np.bincount(gaps.ravel(), minlength=count)
    showing = np.bincount(gaps[apart < 0.6 * MIN_CONTRAST], minlength=count)
    return np.asarray(mask | ((showing < 0.2 * sizes) | (sizes < 0.0005 * mask.sum()))[gaps])


def _opacity(pixels: Array, mask: Array) -> Array:
    """Along the edge, each pixel is a mix of the leaf and the surface beside it, shadow and all."""
    inside, outside = shrunk(mask, 2), ~grown(mask, 2)
    if inside.sum() < MIN_LENGTH or not outside.any():
        raise NoLeaf
    edge = ~inside & ~outside
    surface = spread_from(pixels, outside, 5)[edge]
    step = spread_from(pixels, inside, 6)[edge] - surface
    share = ((pixels[edge] - surface) * step).sum(axis=1) / ((step * step).sum(axis=1) + 1)
    opacity = inside.astype(np.float32)
    opacity[edge] = np.clip(2 * share - 0.5, 0, 1)
    return opacity

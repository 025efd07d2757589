"""Cutting an object out of the plain surface that it lies on, by colour alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.backdrop import contrast
from endgrain.leaves.cutout import CUTOUT_SIDE, MIN_LENGTH, Cutout, NoLeaf, require_length
from endgrain.leaves.locate import MIN_CONTRAST, locate
from endgrain.leaves.masks import box_around, cropped, filled, grown, outlines, reduced, shrunk, spread_from
from endgrain.leaves.plainness import is_leaf_on_plain
from endgrain.leaves.shadows import without_shadows

SEARCH_SIDE = 256


@dataclass(frozen=True)
class OnSurface:
    cutout: Cutout
    is_surely_leaf: bool


def cut_from_surface(pixels: Array, keep_shadows: bool) -> OnSurface:
    small = reduced(pixels, SEARCH_SIDE)
    location = locate(small)
    if location is None or not location.surface.any():
        raise NoLeaf
    box = box_around(location.leaf)
    in_photo = box * np.repeat(np.divide(pixels.shape[:2], location.leaf.shape), 2)
    crop = reduced(cropped(pixels, in_photo), CUTOUT_SIDE).astype(np.float32)
    near, surface = (
        cv2.resize(cropped(mask, box).astype(np.uint8), crop.shape[1::-1]) > 0
        for mask in (grown(location.leaf, 3), location.surface)
    )
    if not surface.any():
        raise NoLeaf
    shaded = _leaf_mask(contrast(crop, surface), near)
    mask = without_shadows(crop, shaded)
    cutout = Cutout(crop, _opacity(crop, shaded if keep_shadows else mask), in_photo, is_plain=True)
    return OnSurface(cutout, is_leaf_on_plain(crop, mask, shaded))


def _leaf_mask(apart: Array, near: Array) -> Array:
    apart = cv2.blur(apart, (3, 3)) * near
    clear = apart[apart > MIN_CONTRAST]
    if not len(clear):
        raise NoLeaf
    mask = apart > max(MIN_CONTRAST, 0.35 * np.percentile(clear[:: 1 + len(clear) // 10_000], 70))
    outline = outlines(grown(mask, 3))[0]  # grown, to keep leaflets whose thin stalks are lost
    mask &= filled(outline, mask.shape)
    require_length(2 * cv2.minEnclosingCircle(outline)[1])
    # A gap is a hole only if the surface shows through it; otherwise it is a dull patch of the leaf.
    count, gaps = cv2.connectedComponents((~mask).astype(np.uint8), connectivity=4)
    sizes = np.bincount(gaps[~mask], minlength=count)
    showing = np.bincount(gaps[apart < 0.6 * MIN_CONTRAST], minlength=count)
    is_patch = (showing < 0.2 * sizes) | (sizes < 0.0005 * np.count_nonzero(mask))
    return np.asarray(mask | is_patch.take(np.asarray(gaps, np.int32)))


def _opacity(pixels: Array, mask: Array) -> Array:
    """Along the edge, each pixel is a mix of the leaf and the surface beside it, shadow and all."""
    inside, outside = shrunk(mask, 2), ~grown(mask, 2)
    if np.count_nonzero(inside) < MIN_LENGTH or not outside.any():
        raise NoLeaf
    edge = np.flatnonzero(~inside & ~outside)
    own, surface, leaf = (
        each.reshape(-1, 3)[edge]
        for each in (pixels, spread_from(pixels, outside, 5), spread_from(pixels, inside, 6))
    )
    step = leaf - surface
    share = ((own - surface) * step).sum(axis=1) / ((step * step).sum(axis=1) + 1)
    opacity = inside.astype(np.float32)
    opacity.flat[edge] = np.clip(2 * share - 0.5, 0, 1)
    return opacity

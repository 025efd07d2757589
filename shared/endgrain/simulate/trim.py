"""A new cut through a real log, of which only one photo exists."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.cut import Cut, surface
from endgrain.simulate.noise import shade

TURNS = 720


def trim(rng: Generator, cut: Cut, degrees: float, donor: Cut) -> Cut:
    """Keeps what lasts for `degrees` along the rings, and takes a new surface from `donor`'s."""
    shape = cut.mask.shape
    borrowed = _middle(_surface_of(donor, degrees))
    turn: Array = cv2.getRotationMatrix2D(
        (borrowed.shape[1] / 2, borrowed.shape[0] / 2), rng.uniform(0, 360), 1
    )
    turn[:, 2] += rng.uniform(0, 1, 2) * borrowed.shape
    borrowed = cv2.warpAffine(borrowed, turn, shape[::-1], borderMode=cv2.BORDER_WRAP)
    old = _surface_of(cut, degrees)
    roughness = rng.uniform(0.7, 1.4) * _middle(old).std() / borrowed.std()
    new = roughness * borrowed + rng.uniform(0, 0.8) * surface(rng, shape)
    return replace(cut, pixels=shade(cut.pixels, new - old))


def _surface_of(cut: Cut, degrees: float) -> Array:
    """The log gain that smoothing along the rings removes."""
    height, width = cut.mask.shape
    pith = 0.5 + 0.5j if cut.pith is None else cut.pith
    centre, reach = (pith.real * width, pith.imag * height), int(0.8 * max(height, width))
    wood = np.log(cv2.cvtColor(cut.pixels, cv2.COLOR_RGB2GRAY) + 4)
    layers = cv2.merge([wood * cut.mask, cut.mask])
    polar = cv2.warpPolar(layers, (reach, TURNS), centre, reach, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS)
    wrapped = np.concatenate([polar[-60:], polar, polar[:60]])
    polar = cv2.GaussianBlur(wrapped, (1, 0), sigmaX=0.1, sigmaY=degrees * TURNS / 360)[60:-60]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    total, weight = cv2.split(cv2.warpPolar(polar, (width, height), centre, reach, flags))
    return np.asarray(np.clip((wood - total / np.maximum(weight, 1e-3)) * cut.mask, -1.5, 1.5))


def _middle(layer: Array) -> Array:
    height, width = layer.shape
    return layer[height // 5 : -height // 5, width // 5 : -width // 5]

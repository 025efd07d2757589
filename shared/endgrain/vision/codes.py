"""A short code for each set of a face's keypoints, by which a whole gallery is searched.

A squared-up face has one unknown left, its turn. So what a network makes of its keypoints is summed in waves
round the face. Turning the face only shifts each wave's phase, and a few dot products then give the likeness
of two faces at every turn. The idea is that of Tolias, Furon and Jégou (2014).
"""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.vision.keypoints import ARCS, SPOTS_BY_LEVEL
from endgrain.vision.patch import RADIUS, SIDE
from endgrain.vision.template import Features, Template

WAVES = {Basis.SURFACE: 12, Basis.RINGS: 8}
WIDTH = 256
"""Of each wave's cosine part, and of its sine part. The index keeps a bit for each."""
KEYPOINTS = {Basis.SURFACE: sum(SPOTS_BY_LEVEL), Basis.RINGS: ARCS}
BANDS, FARTHEST = 10, 1.1
"""A keypoint is shared between the two nearest of so many bands, which reach so many radii out."""
LEVELS = len(SPOTS_BY_LEVEL)
DESCRIBED = Features.WIDTH + LEVELS * BANDS
"""A row of the network's input begins with so many values, which say what a keypoint is and where it lies."""
HINTS = 2
"""So many follow, which only tell whether it will be found again. Then come a 1, and the waves."""
PLAIN_WINDOW = (13, 13)
"""The pixels of the grain round a spot in which marks and edges count against it."""


def input_shape(basis: Basis) -> tuple[int, int]:
    return KEYPOINTS[basis], DESCRIBED + HINTS + 1 + 2 * WAVES[basis]


def coder_inputs(template: Template, basis: Basis) -> list[Array]:
    """A row for each keypoint, and then rows of zeros, for each of the template's `keypoint_sets`."""
    if basis is Basis.RINGS:  # marks were masked before the arcs were found
        return [_rows(template.features[basis], basis, 1)]
    plain = cv2.blur((template.grain != 0).astype(np.float32), PLAIN_WINDOW)
    frames = [np.eye(2, 3), *(cv2.invertAffineTransform(each.affine) for each in template.completions)]
    return [
        _rows(spots, basis, _under(spots, to_own_patch, plain))
        for spots, to_own_patch in zip(template.keypoint_sets(basis), frames, strict=True)
    ]


def _under(spots: Features, to_own_patch: Array, picture: Array) -> Array:
    points = np.c_[spots.places.real, spots.places.imag] * RADIUS + SIDE / 2
    points = (points @ to_own_patch[:, :2].T + to_own_patch[:, 2]) * len(picture) / SIDE
    columns, rows = np.clip(points, 0, len(picture) - 1).astype(int).T
    return np.asarray(picture[rows, columns])


def _rows(features: Features, basis: Basis, plainness: Array | float) -> Array:
    count, waves = len(features.places), WAVES[basis]
    rows = np.zeros(input_shape(basis), np.float32)
    own, numbers, levels = rows[:count], np.arange(count), features.levels.astype(int)
    own[:, : Features.WIDTH] = features.descriptors
    band = np.minimum(np.abs(features.places) * (BANDS - 1) / FARTHEST, BANDS - 1.001)
    inner = Features.WIDTH + levels * BANDS + band.astype(int)
    own[numbers, inner], own[numbers, inner + 1] = 1 - band % 1, band % 1
    # A template lists the levels in order, and each one's strongest keypoints first.
    own[:, DESCRIBED] = (numbers - np.searchsorted(levels, levels)) / max(SPOTS_BY_LEVEL)
    own[:, DESCRIBED + 1], own[:, DESCRIBED + HINTS] = plainness, 1
    phases = np.angle(features.places)[:, None] * np.arange(1, waves + 1, dtype=np.float32)
    own[:, -2 * waves : -waves], own[:, -waves:] = np.cos(phases), np.sin(phases)
    return rows

"""Tells a copy of a photo from a second photo of the same face.

A copy is flat: however it was turned, cropped, scaled or toned, the one mapping that fits its face fits all
that is round the face too. Between two real photos the log has moved, or its surroundings have, or they shift
with the viewpoint.
"""

from typing import NamedTuple

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.matching.alignment import moved
from endgrain.vision.patch import RADIUS, SIDE, pixels_across
from endgrain.vision.template import Template

CELLS = 16
"""Along a patch's side. Set by hand."""
LEAST_SHARED = 0.25
"""The share of a cell that both photos must show. Set by hand."""
LEAST_POWER = 0.15
"""A cell with less than this in both photos is blank. Set by hand."""
FEWEST_CELLS = 8
"""With fewer cells round the face, the photos count as showing no surroundings. Set by hand."""
LEAST_BLUR, BLUR_PER_PIXEL = 0.5, 0.6
"""Both are blurred by this, and by so much for each pixel of the coarser photo. Set by hand: more forgives a
copy that was scaled, but makes two photos more alike."""
WORST_SHARE = 0.25
"""The share of the cells that may disagree, as under an edit. Set by hand."""
FITTED_RADIUS = 0.6
"""Radii from the centre, at which a mapping without perspective is fitted to one with it. Set by hand."""
SAME_FACE = 0.35
"""For the face, where the surroundings agree too or it is flipped. Set low by hand, since saving again wears
the grain."""
SAME_SURROUNDINGS = 0.65
"""Edited copies give 0.75 or more, and second photos by hand from the same spot up to 0.5."""
SAME_FACE_ALONE = 0.8
"""Where neither photo shows any surroundings. Set by hand."""
SAME_IN_PERSPECTIVE = 0.85
"""For the surroundings under a mapping that a second photo from nearly the same place would fit too. Set by
hand; `benchmarks/copies.py` tests these limits together."""


class Sameness(NamedTuple):
    """The correlation that three cells in four reach, at a scale that both photos resolve."""

    face: float
    surroundings: float | None


def is_copy(first: Template, second: Template, homography: Array) -> bool:
    face, surroundings = sameness(first, second, without_perspective(homography))
    if surroundings is None:
        return face > SAME_FACE_ALONE
    if face > SAME_FACE and surroundings > SAME_SURROUNDINGS:
        return True
    return (sameness(first, second, homography).surroundings or 0) > SAME_IN_PERSPECTIVE


def without_perspective(homography: Array) -> Array:
    circle = FITTED_RADIUS * np.exp(2j * np.pi * np.arange(8) / 8).view(float).reshape(-1, 2)
    target = cv2.perspectiveTransform(circle[None], homography)[0]
    return np.vstack([np.linalg.lstsq(np.c_[circle, np.ones(len(circle))], target)[0].T, (0, 0, 1)])


def sameness(first: Template, second: Template, homography: Array) -> Sameness:
    photo_pixel = 2 * RADIUS / min(pixels_across(each.to_photo) for each in (first, second))
    grains = first.grain, moved(second.grain, homography)
    on_wood = np.minimum(*(cv2.dilate((each != 0).astype(np.float32), np.ones((3, 3))) for each in grains))
    face = _correlations(*grains, on_wood, photo_pixel)
    in_view = cv2.erode(first.in_view * moved(second.in_view, homography), np.ones((3, 3)))
    around = _correlations(first.surroundings, moved(second.surroundings, homography), in_view, photo_pixel)
    return Sameness(
        float(np.quantile(face, WORST_SHARE)) if len(face) else 0,
        float(np.quantile(around, WORST_SHARE)) if len(around) >= FEWEST_CELLS else None,
    )


def _correlations(ours: Array, theirs: Array, shared: Array, photo_pixel: float) -> Array:
    blur = LEAST_BLUR + BLUR_PER_PIXEL * photo_pixel * len(ours) / SIDE
    ours, theirs = (cv2.GaussianBlur(each, (0, 0), blur) * shared for each in (ours, theirs))
    both, our_power, their_power, area = (
        cv2.resize(each, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        for each in (ours * theirs, ours * ours, theirs * theirs, shared)
    )
    counted = (area > LEAST_SHARED) & (np.maximum(our_power, their_power) * blur > LEAST_POWER * area)
    return np.asarray(both[counted] / np.sqrt(our_power * their_power + 1e-9)[counted])

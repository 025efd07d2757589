"""The part of a patch that is not the face. It is never evidence of a match."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.outline import Outline
from endgrain.vision.patch import SIDE, Patch
from endgrain.vision.texture import local_mean, resized

SHRINK = 4
"""Times smaller than the patch. Set by hand, as the template's size against the detail that shows a copy."""
BLACK_OFFSET = 16
"""Added to a grey level before its log is taken, so that noise in the dark stays small. Set by hand."""
FINE_BLUR, COARSE_BLUR = 0.6, 1.6
"""Their difference is the detail, which toning a copy barely changes. Set by hand."""
POWER_SHRINK, POWER_BLUR, STRONGEST = 2, 1.5, 2
"""Detail is brought to unit variance under this blur, at a size reduced so many times, and then clipped, so
that no one edge decides. Set by hand."""
FAINTEST = 0.015
"""Detail in log brightness below this is noise, as in a clear sky or a white backdrop. Set by hand."""


def surroundings_of(patch: Patch) -> tuple[Array, Array]:
    """Fine detail of up to unit variance, and a mask that is 0 on the face and beyond the photo's edge."""
    side = SIDE // SHRINK
    shown = 1 - patch.outline.scaled(np.array(1 / SHRINK)).mask((side, side))
    if patch.photo_size:
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * patch.photo_size
        frame = Outline(corners).mapped(cv2.invertAffineTransform(patch.to_photo) / SHRINK)
        shown &= cv2.erode(frame.mask((side, side)), np.ones((3, 3), np.uint8))
    weight = shown.astype(np.float32)
    brightness = np.log(resized(patch.grey, side) + np.float32(BLACK_OFFSET))
    detail = cv2.GaussianBlur(brightness, (0, 0), FINE_BLUR) - local_mean(
        brightness, weight, side, COARSE_BLUR
    )
    power = local_mean(detail * detail, weight, side // POWER_SHRINK, POWER_BLUR)
    return np.clip(weight * detail / np.sqrt(power + FAINTEST**2), -STRONGEST, STRONGEST), weight

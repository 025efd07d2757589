"""The part of a patch that is not the face. It is never evidence of a match."""

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.vision.outline import Outline
from endgrain.vision.patch import SIDE, Patch
from endgrain.vision.texture import local_mean, resized

SHRINK = 4
FAINTEST = 0.015
"""Detail in log brightness below this is taken for noise, as in a clear sky or a white backdrop."""


def surroundings_of(patch: Patch) -> tuple[Array, Array]:
    """Fine detail of up to unit variance, and a mask that is 0 on the face and beyond the photo's edge."""
    side = SIDE // SHRINK
    shown = 1 - patch.outline.scaled(np.array(1 / SHRINK)).mask((side, side))
    if patch.photo_size:
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * patch.photo_size
        frame = Outline(corners).mapped(cv2.invertAffineTransform(patch.to_photo) / SHRINK)
        shown &= cv2.erode(frame.mask((side, side)), np.ones((3, 3), np.uint8))
    weight = shown.astype(np.float32)
    brightness = np.log(resized(patch.grey, side) + np.float32(16))
    detail = cv2.GaussianBlur(brightness, (0, 0), 0.6) - local_mean(brightness, weight, side, 1.6)
    power = local_mean(detail * detail, weight, side // 2, 1.5)
    return np.clip(weight * detail / np.sqrt(power + FAINTEST**2), -2, 2), weight

"""The wood's own pattern, without the light, the stains and what lies round the face."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.vision.patch import SIDE, Patch, pixels_across

LEVELS = 3
RIM = 8
"""Patch pixels left out along the outline, whose shape must never count as evidence."""
BOLD = 6
"""Times the face's median detail."""
WHITE = 205
BLANK = 0.3
"""Times the detail that a fifth of the face exceeds."""


@dataclass(frozen=True)
class Texture:
    levels: list[Array]
    """Band-passed log brightness of about unit variance, and 0 off the wood. Each is half the last's size."""
    plain: Array
    """At the second level's size, 1 on the wood but for what is far bolder: print, paint, lens dirt."""
    tone: Array
    """Log brightness less its mean, at the second level's size, and 0 off the wood."""
    across: float
    """The face's width in its photo's pixels."""


def texture(patch: Patch) -> Texture:
    outline = patch.outline.scaled(np.array(0.5))
    wood = cv2.erode(_uncovered(patch.grey, outline.mask((SIDE // 2,) * 2)), _disc(RIM // 2), borderValue=0)
    brightness = cv2.LUT(patch.grey, np.log(np.arange(256, dtype=np.float32) + 8))
    weights = [resized(wood.astype(np.float32), SIDE >> level) for level in range(LEVELS)]
    tone = resized(brightness, SIDE // 2)
    tone = (tone - cv2.mean(tone, wood)[0]) * weights[1]
    levels = []
    for weight in weights:
        side = len(weight)
        brightness = resized(brightness, side)
        detail = (brightness - local_mean(brightness, weight, side // 4, 1.2)) * weight
        power = local_mean(detail * detail, weight, side // 8, 1.5)
        levels.append(np.clip(detail / np.sqrt(power + 1e-5), -3, 3))
    return Texture(levels, _plain(tone, wood), tone, pixels_across(patch.to_photo))


def _uncovered(grey: Array, face: Array) -> Array:
    """The face without its broad, white, featureless parts: snow, or light that has burnt the wood out."""
    grey = resized(grey, len(face))
    is_white = (face > 0) & (grey > WHITE)
    if not is_white.any():
        return face
    detail = cv2.blur(np.abs(cv2.Laplacian(np.log(grey + np.float32(8)), -1)), (5, 5))
    is_blank = detail < BLANK * np.quantile(detail[::3, ::3][face[::3, ::3] > 0], 0.8)
    cover = cv2.morphologyEx((is_white & is_blank).astype(np.uint8), cv2.MORPH_OPEN, _disc(5))
    uncovered = face & ~(is_white & (cv2.dilate(cover, _disc(6)) > 0))
    return np.asarray(uncovered if uncovered.sum() > face.sum() / 5 else face)


def _plain(tone: Array, wood: Array) -> Array:
    detail = np.abs(cv2.GaussianBlur(tone, (0, 0), 0.8) - cv2.GaussianBlur(tone, (0, 0), 2.5))
    usual = np.median(detail[::3, ::3][wood[::3, ::3] > 0]) if wood[::3, ::3].any() else 0
    return np.asarray(
        wood & (cv2.dilate((detail > BOLD * usual).astype(np.uint8), _disc(3)) == 0), np.float32
    )


def resized(picture: Array, side: int) -> Array:
    shrinking = side < len(picture)
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def local_mean(values: Array, weight: Array, side: int, sigma: float) -> Array:
    """A weighted Gaussian mean, taken at a reduced `side`, where `sigma` is measured."""
    total, share = (
        cv2.GaussianBlur(resized(layer, side), (0, 0), sigma) for layer in (values * weight, weight)
    )
    return resized(total / (share + 1e-6), len(values))


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)

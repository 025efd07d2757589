"""The wood's own pattern, without the light, the stains and what lies round the face."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.patch import SIDE, Patch, pixels_across

LEVELS = 3
"""Sizes at which the texture is taken. Set by hand: the coarser ones serve small and soft faces."""
RIM = 8
"""Patch pixels left out along the outline, whose shape must never count as evidence. Set by hand."""
BLACK_OFFSET = 8
"""Added to a grey level before its log is taken, so that noise in the dark stays small. Set by hand."""
LIGHT_SHRINK, LIGHT_BLUR = 4, 1.2
"""What is broader than this blur, at a level reduced so many times, is light or stain. Set by hand."""
POWER_SHRINK, POWER_BLUR = 8, 1.5
"""Likewise for the area over which detail is brought to unit variance. Set by hand."""
STRONGEST = 3
"""Standard deviations at which detail is clipped, so that a crack cannot drown the wood. Set by hand."""
BOLD = 6
"""Times the median detail, above which a mark is not wood. Set by hand: less would mask the wood too."""
MARK_BLURS, MARK_MARGIN = (0.8, 2.5), 3
"""The blurs whose difference is that detail, and the pixels left out round a mark. Set by hand."""
WHITE = 205
"""The grey level above which a part may be snow or burnt out. Set by hand."""
BLANK = 0.3
DETAILED_QUANTILE, DETAIL_WINDOW = 0.8, (5, 5)
"""A part is blank under `BLANK` times this quantile of the face's detail, in such windows. Set by hand."""
SMALLEST_COVER, COVER_MARGIN = 5, 6
"""The radius in pixels of the smallest snow that is left out, and of the white round it. Set by hand."""
MOST_SHRINKAGE = 5
"""A face that this would make so many times smaller is pale wood, and is kept whole. Set by hand."""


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
    brightness = cv2.LUT(patch.grey, np.log(np.arange(256, dtype=np.float32) + BLACK_OFFSET))
    weights = [resized(wood.astype(np.float32), SIDE >> level) for level in range(LEVELS)]
    tone = resized(brightness, SIDE // 2)
    tone = (tone - cv2.mean(tone, wood)[0]) * weights[1]
    levels = []
    for weight in weights:
        side = len(weight)
        brightness = resized(brightness, side)
        detail = (brightness - local_mean(brightness, weight, side // LIGHT_SHRINK, LIGHT_BLUR)) * weight
        power = local_mean(detail * detail, weight, side // POWER_SHRINK, POWER_BLUR)
        levels.append(np.clip(detail / np.sqrt(power + 1e-5), -STRONGEST, STRONGEST))
    return Texture(levels, _plain(tone, wood), tone, pixels_across(patch.to_photo))


def _uncovered(grey: Array, face: Array) -> Array:
    """The face without its broad, white, featureless parts: snow, or light that has burnt the wood out."""
    grey = resized(grey, len(face))
    is_white = (face > 0) & (grey > WHITE)
    if not is_white.any():
        return face
    detail = cv2.blur(np.abs(cv2.Laplacian(np.log(grey + np.float32(BLACK_OFFSET)), -1)), DETAIL_WINDOW)
    is_blank = detail < BLANK * np.quantile(detail[::3, ::3][face[::3, ::3] > 0], DETAILED_QUANTILE)
    cover = cv2.morphologyEx((is_white & is_blank).astype(np.uint8), cv2.MORPH_OPEN, _disc(SMALLEST_COVER))
    uncovered = face & ~(is_white & (cv2.dilate(cover, _disc(COVER_MARGIN)) > 0))
    return np.asarray(uncovered if uncovered.sum() > face.sum() / MOST_SHRINKAGE else face)


def _plain(tone: Array, wood: Array) -> Array:
    fine, coarse = (cv2.GaussianBlur(tone, (0, 0), sigma) for sigma in MARK_BLURS)
    detail = np.abs(fine - coarse)
    usual = np.median(detail[::3, ::3][wood[::3, ::3] > 0]) if wood[::3, ::3].any() else 0
    return np.asarray(
        wood & (cv2.dilate((detail > BOLD * usual).astype(np.uint8), _disc(MARK_MARGIN)) == 0), np.float32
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

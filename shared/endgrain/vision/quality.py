"""Gates that tell a photographer what to do better. `console/capture/gates.js` takes the same measures."""

from typing import NamedTuple

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import QualityProblem
from endgrain.vision.outline import Outline
from endgrain.vision.patch import RADIUS, SIDE, Patch, pixels_across
from endgrain.vision.texture import resized

SMALLEST_WIDTH = 64
"""Pixels across the narrow way of a face. Set by hand, and low, since a refused face is lost."""
WIDTHS, LEAST_SHARPNESS = (150, RADIUS), (0.23, 0.3)
"""By a face's width. Sharp faces give 0.45 to 0.9, and small ones through a soft lens 0.26."""
LEAST_EVENNESS, SURELY_STILL = 0.55, 0.8
"""Real sharp close-ups give an evenness of 0.59 or more, and a smear of 3% of the width at most 0.52. Saw
marks lower it too, so a face with this much sharpness passes."""
DETAIL_SCALES = (0.6, 1.2, 3.0)
"""Of the blurs whose differences are the fine and the coarse detail. Set by hand."""
DETAIL_FLOOR = 0.05
"""Grey levels added to the coarse detail, so that a blank face counts as blurred. Set by hand."""
RIMS_PER_SIDE = 18
"""The outline's own edge is no detail, so a window of this part of the side trims it off. Set by hand."""
LEAST_BRIGHTNESS = 20
"""A face's mean grey level. Set by hand; it only gives advice."""
MOST_TILT = 50
"""Degrees. Set by hand; it only gives advice."""
MOST_CUT_OFF = 0.25
"""The share of a face's edge that is the photo's edge. Set by hand."""


def framing_problems(outline: Outline, size: tuple[int, int], subject: bool) -> list[QualityProblem]:
    """Only the photo's `subject` may be cut off: any other such face is a sliver of a neighbour."""
    narrow, wide = outline.widths
    tilt, cut_off = np.degrees(np.arccos(narrow / wide)), outline.on_frame(size).mean()
    problems = []
    if narrow < SMALLEST_WIDTH:
        advice = "move closer, so that the face is at least 600 pixels across"
        problems.append(QualityProblem("too_small", int(narrow), SMALLEST_WIDTH, advice, blocking=True))
    if cut_off > MOST_CUT_OFF:
        advice = "step back, so that the whole edge of the face shows"
        problems.append(
            QualityProblem("cut_off", round(float(cut_off), 2), MOST_CUT_OFF, advice, blocking=not subject)
        )
    elif tilt > MOST_TILT:
        advice = "stand in line with the log"
        problems.append(QualityProblem("oblique", int(np.ceil(tilt)), MOST_TILT, advice, blocking=False))
    return problems


class Exposure(NamedTuple):
    brightness: float
    sharpness: float
    """Fine detail against coarse detail, which neither the light nor the wood's contrast changes."""
    across: float
    """The face's width in the pixels that the sharpness was measured in."""
    evenness: float
    """Fine detail in its weakest direction against its strongest. Movement wipes out one direction."""

    @property
    def clarity(self) -> float:
        return self.sharpness * self.across


def exposure_of(patch: Patch) -> Exposure:
    """A small face is judged in its photo's own pixels, since enlarging it would look like blur."""
    across = min(RADIUS, pixels_across(patch.to_photo))
    side = round(SIDE * across / (2 * RADIUS))
    grey = resized(patch.grey, side).astype(np.float32)
    rim = np.ones((side // RIMS_PER_SIDE,) * 2, np.uint8)
    inside = cv2.erode(patch.outline.scaled(np.array(side / SIDE)).mask(grey.shape), rim) > 0
    fine, medium, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in DETAIL_SCALES)
    sharpness = np.abs(fine - medium)[inside].mean() / (np.abs(medium - coarse)[inside].mean() + DETAIL_FLOOR)
    return Exposure(float(grey[inside].mean()), float(sharpness), across, _evenness(fine - medium, inside))


def _evenness(detail: Array, inside: Array) -> float:
    """From the structure tensor."""
    x, y = (cv2.Sobel(detail, -1, *order, ksize=1)[inside] for order in ((1, 0), (0, 1)))
    weakest, strongest = np.linalg.eigvalsh([[x @ x, x @ y], [x @ y, y @ y]]).clip(0) + 1e-9
    return float(np.sqrt(weakest / strongest))


def exposure_problems(exposure: Exposure) -> list[QualityProblem]:
    problems = []
    if exposure.brightness < LEAST_BRIGHTNESS:
        advice = "add light or use the flash"
        problems.append(
            QualityProblem("dark", int(exposure.brightness), LEAST_BRIGHTNESS, advice, blocking=False)
        )
    least = round(float(np.interp(exposure.across, WIDTHS, LEAST_SHARPNESS)), 2)
    if exposure.sharpness < least:
        advice = "focus on the face, hold the camera still, and wipe the lens"
        problems.append(QualityProblem("blurred", round(exposure.sharpness, 3), least, advice, blocking=True))
    elif exposure.evenness < LEAST_EVENNESS and exposure.sharpness < SURELY_STILL:
        advice, evenness = "hold the camera still, or shorten its exposure", round(exposure.evenness, 2)
        problems.append(QualityProblem("smeared", evenness, LEAST_EVENNESS, advice, blocking=False))
    return problems

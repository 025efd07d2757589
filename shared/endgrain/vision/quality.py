"""Gates that tell a photographer what to do better."""

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.domain import QualityProblem
from endgrain.vision.outline import Outline
from endgrain.vision.patch import Patch

SMALLEST_WIDTH = 200
"""Pixels across the narrow way of a face."""
LEAST_SHARPNESS = 0.3
"""Sharp faces give 0.45 to 0.9. This is a blur of about 1% of the radius, past which matches fade."""
LEAST_BRIGHTNESS = 20
MOST_TILT = 50
MOST_CUT_OFF = 0.25
"""The share of a face's edge that is the photo's edge."""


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


def exposure_problems(patch: Patch) -> list[QualityProblem]:
    grey = cv2.pyrDown(patch.grey)
    inside = cv2.erode(patch.outline.scaled(np.array(0.5)).mask(grey.shape), np.ones((21, 21), np.uint8)) > 0
    brightness, sharpness = float(grey[inside].mean()), _sharpness(grey.astype(np.float32), inside)
    problems = []
    if brightness < LEAST_BRIGHTNESS:
        advice = "add light or use the flash"
        problems.append(QualityProblem("dark", int(brightness), LEAST_BRIGHTNESS, advice, blocking=False))
    if sharpness < LEAST_SHARPNESS:
        advice = "focus on the face, hold the camera still, and wipe the lens"
        problems.append(
            QualityProblem("blurred", round(sharpness, 3), LEAST_SHARPNESS, advice, blocking=True)
        )
    return problems


def _sharpness(grey: Array, inside: Array) -> float:
    """Fine detail against coarse detail, which neither the light nor the wood's contrast changes."""
    fine, medium, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.6, 1.2, 3.0))
    return float(np.abs(fine - medium)[inside].mean() / (np.abs(medium - coarse)[inside].mean() + 0.05))

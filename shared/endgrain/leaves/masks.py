"""Small operations on boolean masks."""

import cv2
import numpy as np

from endgrain.arrays import Array


def grown(mask: Array, radius: int) -> Array:
    return cv2.dilate(mask.astype(np.uint8), _disc(radius)) > 0


def shrunk(mask: Array, radius: int) -> Array:
    """The frame's edge counts as outside."""
    return cv2.erode(mask.astype(np.uint8), _disc(radius), borderValue=0) > 0


def outlines(mask: Array) -> list[Array]:
    """The outer contours, largest first."""
    found, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return sorted(found, key=cv2.contourArea, reverse=True)


def filled(outline: Array, shape: tuple[int, ...]) -> Array:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), [outline], -1, 1, cv2.FILLED) > 0


def spread_from(values: Array, mask: Array, radius: int) -> Array:
    """At each pixel, the mean of the nearby `values` inside the mask; far from the mask, the mean of all."""
    window = (2 * radius + 1,) * 2
    weight: Array = mask.astype(np.float32)
    weight = cv2.merge([weight] * 3) if values.ndim == 3 else weight
    overall = np.array(cv2.mean(values, mask.astype(np.uint8))[: 3 if values.ndim == 3 else 1], np.float32)
    return np.asarray(
        (cv2.blur(values * weight, window) + 1e-3 * overall) / (cv2.blur(weight, window) + 1e-3)
    )


def reduced(pixels: Array, longest_side: float) -> Array:
    scale = min(1.0, longest_side / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)

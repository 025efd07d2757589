"""Small operations on boolean masks."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array


def grown(mask: Array, radius: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), _disc(radius)).view(bool)


def shrunk(mask: Array, radius: int) -> Array:
    """The frame's edge counts as outside."""
    return cv2.erode(mask.view(np.uint8), _disc(radius), borderValue=0).view(bool)


def outlines(mask: Array) -> list[Array]:
    """The outer contours, largest first."""
    found, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return sorted(found, key=cv2.contourArea, reverse=True)


def filled(outline: Array, shape: tuple[int, ...]) -> Array:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), [outline], -1, 1, cv2.FILLED) > 0


def spread_from(values: Array, mask: Array, radius: int) -> Array:
    """At each pixel, the mean of the nearby `values` inside the mask; far from the mask, the mean of all."""
    window, chosen = (2 * radius + 1,) * 2, mask.view(np.uint8)
    weight = cv2.boxFilter(chosen, cv2.CV_32F, window) + 1e-3
    sums = cv2.blur(cv2.copyTo(values, chosen, np.zeros_like(values)), window)
    sums = cv2.add(sums, 1e-3 * np.array(cv2.mean(values, chosen)))
    return cv2.divide(sums, cv2.merge([weight] * 3) if values.ndim == 3 else weight)


def box_around(mask: Array) -> Array:
    """Top, bottom, left and right, with a margin."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    margin = 4 + max(width, height) // 10
    box = [top - margin, top + height + margin, left - margin, left + width + margin]
    return np.clip(box, 0, np.repeat(mask.shape, 2))


def cropped(picture: Array, box: Array) -> Array:
    top, bottom, left, right = np.round(box).astype(int)
    return picture[top:bottom, left:right]


def reduced(pixels: Array, longest_side: float) -> Array:
    scale = min(1.0, longest_side / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)

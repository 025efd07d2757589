"""The edge of a face, and the ellipse that it amounts to."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from endgrain.basics.arrays import Array

POINTS = 200
"""That stand for an outline, as in a patch's file. Set by hand, as smoothness against size."""
FRAME_MARGIN = 0.006
"""An outline this near to the photo's edge, as a share of its longer side, is cut off there. Set by hand."""
HALVE_BELOW = 0.55
"""A picture that shrinks to less than this is halved first. Set by hand, as aliasing against softness."""


@dataclass(frozen=True)
class Outline:
    points: Array
    """(N, 2) x and y, counted from the corner of the first pixel."""
    confidence: float = 1.0

    @cached_property
    def _moments(self) -> dict[str, float]:
        return dict(cv2.moments(self.points.astype(np.float32)))

    @property
    def area(self) -> float:
        return self._moments["m00"]

    @property
    def diameter(self) -> float:
        return float(2 * np.sqrt(self.area / np.pi))

    @property
    def centre(self) -> Array:
        return np.array([self._moments["m10"] / self.area, self._moments["m01"] / self.area])

    @cached_property
    def ellipse(self) -> Array:
        """The symmetric 2 x 2 matrix that maps the unit circle to the ellipse with this outline's moments."""
        m = self._moments
        spreads, axes = np.linalg.eigh(np.array([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / self.area)
        return np.asarray(axes * 2 * np.sqrt(spreads) @ axes.T)

    @property
    def widths(self) -> Array:
        """The ellipse's shortest and longest diameter."""
        return np.asarray(2 * np.linalg.eigvalsh(self.ellipse))

    def mapped(self, affine: Array) -> "Outline":
        return Outline(self.points @ affine[:2, :2].T + affine[:2, 2], self.confidence)

    def scaled(self, factors: Array) -> "Outline":
        return Outline(self.points * factors, self.confidence)

    def contains(self, point: Array) -> bool:
        return cv2.pointPolygonTest(self.points.astype(np.float32), point.tolist(), False) > 0

    def evenly_spaced(self, count: int = POINTS) -> Array:
        closed = np.r_[self.points, self.points[:1]]
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1))]
        stops = np.linspace(0, along[-1], count, endpoint=False)
        return np.column_stack([np.interp(stops, along, axis) for axis in closed.T])

    def on_frame(self, size: tuple[int, int]) -> Array:
        """Which of the evenly spaced points are the photo's edge, and not the wood's."""
        points, margin = self.evenly_spaced(), FRAME_MARGIN * max(size)
        return np.asarray(((points < margin) | (points > np.array(size) - margin)).any(axis=1))

    def mask(self, shape: tuple[int, ...]) -> Array:
        """(H, W) uint8, 1 inside."""
        corners = np.round((self.points - 0.5) * 16).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape[:2], np.uint8), [corners], 1, shift=4)


def largest_outline(mask: Array, confidence: float = 1.0) -> Outline | None:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or not cv2.contourArea(largest):
        return None
    return Outline(largest[:, 0] + 0.5, confidence)


def distinct(faces: list[Outline]) -> list[Outline]:
    """Drops a face whose centre lies in an earlier one."""
    centres, kept = np.array([face.centre for face in faces]), np.ones(len(faces), bool)
    for number, face in enumerate(faces):
        near = np.flatnonzero(np.linalg.norm(centres - face.centre, axis=1) < face.diameter)
        for other in near[near > number] if kept[number] else ():
            kept[other] &= not face.contains(centres[other])
    return [face for face, keep in zip(faces, kept, strict=True) if keep]


def averaged(pixels: Array, factor: int) -> Array:
    """Each square of so many pixels becomes one. OpenCV's own way is quick only for a factor of 2."""
    size = pixels.shape[1] // factor, pixels.shape[0] // factor
    means = cv2.blur(pixels, (factor, factor), anchor=(0, 0))[: size[1] * factor, : size[0] * factor]
    return cv2.resize(means, size, interpolation=cv2.INTER_NEAREST)


def warp(pixels: Array, affine: Array, size: tuple[int, int]) -> Array:
    """Maps a picture as `Outline.mapped` maps points, without aliasing when it shrinks."""
    linear, shift = affine[:2, :2], affine[:2, 2]
    if np.linalg.det(linear) < HALVE_BELOW**2:
        corners = (np.array([(0, 0), (size[0], 0), (0, size[1]), size]) - shift) @ np.linalg.inv(linear).T
        low = np.clip(corners.min(axis=0), 0, np.array(pixels.shape[1::-1]) - 1).astype(int)
        high = np.maximum(corners.max(axis=0).astype(int) + 2, low + 1)
        halved = cv2.pyrDown(pixels[low[1] : high[1], low[0] : high[0]])
        return warp(halved, np.c_[2 * linear, shift + linear @ (low - 0.5)], size)
    by_centres = np.c_[linear, shift + linear @ (0.5, 0.5) - 0.5]
    return cv2.warpAffine(pixels, by_centres, size, borderMode=cv2.BORDER_REPLICATE)

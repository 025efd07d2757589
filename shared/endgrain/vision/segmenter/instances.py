"""From the network's two maps to separate faces."""

import cv2
import numpy as np
from scipy import ndimage, special

from endgrain.basics.arrays import Array
from endgrain.vision.outline import Outline

SMALLEST_AREA = 40
"""In the network's input pixels. Set by hand: less finds farther faces, and more specks."""
SOLIDITY = 0.7
"""The least share of its convex hull that a face fills. Set by hand, to let a half-hidden face pass."""
SPUR = 0.06
"""What sticks out and is thinner than about this share of the face's width is cut off. Set by hand."""
CORE_REACH = 1.6
"""How far beyond its edge a core takes pixels, in its own radii. Set by hand, to leave room for lobes."""
OUTLINE_BLUR = 1.0
"""Contour points over which the pixels' steps are smoothed. Set by hand."""


def separate(logits: Array, size: tuple[int, int]) -> list[Outline]:
    """Each core takes the face pixels that are nearest to it. `logits` is (2, h, w)."""
    face, core = (cv2.resize(layer, size, interpolation=cv2.INTER_LINEAR) for layer in logits)
    count, seeds = cv2.connectedComponents((core > 0).astype(np.uint8))
    if count == 1:
        return []
    cores = seeds[core > 0]
    areas = np.bincount(cores)
    confidence = np.bincount(cores, special.expit(core[core > 0])) / np.maximum(areas, 1)
    # A core's radius is 0.6 of its face's, so distances count in core radii: a speck takes little.
    nearest, owner = np.full(face.shape, CORE_REACH, np.float32), np.zeros_like(seeds)
    windows = {}
    for number, box in enumerate(ndimage.find_objects(seeds), 1):
        radius = np.sqrt(areas[number] / np.pi) + 1
        margin = int(CORE_REACH * radius) + 1
        window = windows[number] = tuple(
            slice(max(0, span.start - margin), span.stop + margin) for span in box
        )
        reach = cv2.distanceTransform((seeds[window] != number).astype(np.uint8), cv2.DIST_L2, 3) / radius
        closer = reach < nearest[window]
        nearest[window][closer], owner[window][closer] = reach[closer], number
    owner[face <= 0] = 0
    outlines = []
    for number, window in windows.items():
        mask, corner = (owner[window] == number).astype(np.uint8), (window[1].start, window[0].start)
        spur = 2 * int(SPUR * np.sqrt(areas[number])) + 1
        mask = cv2.morphologyEx(
            mask, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (spur, spur))
        )
        pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=corner)
        largest = max(pieces, key=cv2.contourArea, default=None)
        if largest is not None and _could_be_a_face(largest):
            outlines.append(Outline(_pixel_edges(largest[:, 0], size), float(confidence[number])))
    return outlines


def _could_be_a_face(contour: Array) -> bool:
    return cv2.contourArea(contour) >= max(SMALLEST_AREA, SOLIDITY * cv2.contourArea(cv2.convexHull(contour)))


def _pixel_edges(contour: Array, size: tuple[int, int]) -> Array:
    """A contour runs through the centres of the outermost pixels, half a pixel inside the edge."""
    points = ndimage.gaussian_filter1d(contour + 0.5, OUTLINE_BLUR, axis=0, mode="wrap")
    along = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
    outward = along[:, ::-1] * (-1, 1) / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-6)
    return np.asarray(np.clip(points + 0.5 * outward, 0, size))

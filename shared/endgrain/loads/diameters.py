"""From outlines in pixels to diameters in millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import SMALLEST_PILE
from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import CHECK_SIDE, Picture, decode
from endgrain.loads.marker import find_markers
from endgrain.loads.numbering import Polygon
from endgrain.loads.plane import Plane, fit_plane
from endgrain.loads.terms import Dimensions, KnownLength, ScaledBy
from endgrain.vision.outline import Outline

LONGEST_CHORD = 0.6
"""In diameters. Where the edge runs straight or hollow for longer, something hides the face."""
LEAST_FREE_EDGE = 0.55
"""A face that shows less of its own edge is not measured."""


@dataclass(frozen=True)
class Diameters:
    scaled_by: ScaledBy
    millimetres: list[int | None]
    """For each face, that of the circle with its area. None where too little of it shows."""


def measure_faces(
    photo: bytes,
    polygons: Sequence[Polygon],
    given: Dimensions,
    camera_scale: float | None = None,
    first: Picture | None = None,
) -> Diameters | None:
    """None if nothing gives a scale. What a person has `given` goes first, then a marker, then the camera."""
    faces = [Outline(np.array(polygon, float)) for polygon in polygons]
    if not (shaped := [face for face in faces if face.area > 0]):
        return None
    markers, scale = [], given.millimetres_per_pixel or camera_scale
    if not (given.known_length or given.millimetres_per_pixel):
        markers = find_markers(photo, shaped, first)
    if not (given.known_length or markers or scale):
        return None
    size = (first or decode(photo, CHECK_SIDE)).size
    whole = [face for face in shaped if not _hull(face)[1].any()]
    plane = fit_plane(size, whole, markers) if markers or len(whole) >= SMALLEST_PILE else Plane(size)
    if known := given.known_length:
        _check_inside(known, size)
        first, second = plane.square_on(np.array([(known.x1, known.y1), (known.x2, known.y2)]))
        scaled_by, scale = ScaledBy.KNOWN_LENGTH, known.millimetres / float(np.linalg.norm(first - second))
    elif scale and not markers:
        scaled_by = ScaledBy.CAMERA
    else:
        scaled_by, scale = ScaledBy.MARKER, float(np.mean([plane.millimetres_per_pixel(m) for m in markers]))
    widths = (_diameter(Outline(plane.square_on(face.points))) if face.area else None for face in faces)
    return Diameters(scaled_by, [None if width is None else round(width * scale) for width in widths])


def _check_inside(known: KnownLength, size: tuple[int, int]) -> None:
    if max(known.x1, known.x2) > size[0] or max(known.y1, known.y2) > size[1]:
        raise EndgrainError(f"A point lies outside the photo, which is {size[0]} x {size[1]} pixels.")


def _hull(face: Outline) -> tuple[Array, Array]:
    """The corners of the convex hull, and whether the side after each spans a hidden part."""
    corners = cv2.convexHull(face.points.astype(np.float32)).reshape(-1, 2).astype(float)
    sides = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    return corners, sides > LONGEST_CHORD * face.widths[1]


def _diameter(face: Outline) -> float | None:
    """A face that is partly hidden is completed by the circle through the rest of its edge."""
    corners, hidden = _hull(face)
    if not hidden.any():
        return face.diameter
    starts, ends = corners[~hidden], np.roll(corners, -1, axis=0)[~hidden]
    lengths = np.linalg.norm(ends - starts, axis=1)
    if len(lengths) < 4:
        return None
    points, weights = np.r_[starts, ends], np.sqrt(np.r_[lengths, lengths])
    terms = np.c_[2 * points, np.ones(len(points))] * weights[:, None]
    x, y, rest = np.linalg.lstsq(terms, (points**2).sum(axis=1) * weights)[0]
    diameter = max(2 * float(np.sqrt(rest + x**2 + y**2)), face.diameter)
    return diameter if lengths.sum() >= LEAST_FREE_EDGE * np.pi * diameter else None

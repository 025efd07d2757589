"""Recognising a photo's faces when it is segmented again, so that they keep their ids."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

Polygon = Sequence[Sequence[int]]

MIN_OVERLAP = 0.5


def pair_faces(known: Mapping[int, Polygon], found: Sequence[Polygon]) -> dict[int, int]:
    """Maps indexes of `found` to keys of `known`, one to one, best overlap first."""
    known_hulls = {key: _hull(polygon) for key, polygon in known.items()}
    overlaps = [
        (_overlap(hull, known_hull), index, key)
        for index, hull in enumerate(map(_hull, found))
        for key, known_hull in known_hulls.items()
    ]
    pairs: dict[int, int] = {}
    for overlap, index, key in sorted(overlaps, reverse=True):
        if overlap >= MIN_OVERLAP and index not in pairs and key not in pairs.values():
            pairs[index] = key
    return pairs


def _hull(polygon: Polygon) -> cv2.typing.MatLike:
    return cv2.convexHull(np.array(polygon, np.float32))


def _overlap(first: cv2.typing.MatLike, second: cv2.typing.MatLike) -> float:
    """Intersection over union."""
    shared, _ = cv2.intersectConvexConvex(first, second)
    return shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1)

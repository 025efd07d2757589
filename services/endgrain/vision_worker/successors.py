"""Recognising a photo's faces when it is segmented again, so that they keep their ids."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import shapely

Polygon = Sequence[Sequence[int]]

MIN_OVERLAP = 0.5


def pair_faces(known: Mapping[int, Polygon], found: Sequence[Polygon]) -> dict[int, int]:
    """Maps indexes of `found` to keys of `known`, one to one, best overlap first."""
    keys, known_hulls = list(known), [_hull(polygon) for polygon in known.values()]
    boxes = shapely.STRtree([_box(hull) for hull in known_hulls])  # a pile has too many pairs to try them all
    overlaps = [
        (_overlap(hull, known_hulls[near]), index, keys[near])
        for index, hull in enumerate(map(_hull, found) if known else ())
        for near in boxes.query(_box(hull))
    ]
    pairs: dict[int, int] = {}
    for overlap, index, key in sorted(overlaps, reverse=True):
        if overlap >= MIN_OVERLAP and index not in pairs and key not in pairs.values():
            pairs[index] = key
    return pairs


def _hull(polygon: Polygon) -> cv2.typing.MatLike:
    return cv2.convexHull(np.array(polygon, np.float32))


def _box(hull: cv2.typing.MatLike) -> shapely.Polygon:
    left, top, width, height = cv2.boundingRect(hull)
    return shapely.box(left, top, left + width, top + height)


def _overlap(first: cv2.typing.MatLike, second: cv2.typing.MatLike) -> float:
    """Intersection over union."""
    shared, _ = cv2.intersectConvexConvex(first, second)
    return shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1)

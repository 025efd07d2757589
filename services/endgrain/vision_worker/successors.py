"""Recognising a photo's faces when it is segmented again, so that they keep their ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import shapely

from endgrain.basics.domain import OFF_CENTRE
from endgrain.custody.common.subjects import is_off_centre
from endgrain.db.database import AnyRow
from endgrain.vision.faces import Face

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


def with_former_subject(found: list[Face], former_first: AnyRow | None) -> list[Face]:
    """A tag stays with the face that had it, whichever the photo now seems to be aimed at."""
    if former_first is None or is_off_centre(former_first.problems):
        return found
    for place in pair_faces({0: former_first.polygon}, [face.polygon for face in found]):
        return list(map(as_aimed_at, [found[place], *found[:place], *found[place + 1 :]]))
    return found


def as_aimed_at(face: Face) -> Face:
    return replace(face, problems=tuple(each for each in face.problems if each.gate != OFF_CENTRE))


def _hull(polygon: Polygon) -> cv2.typing.MatLike:
    return cv2.convexHull(np.array(polygon, np.float32))


def _box(hull: cv2.typing.MatLike) -> shapely.Polygon:
    left, top, width, height = cv2.boundingRect(hull)
    return shapely.box(left, top, left + width, top + height)


def _overlap(first: cv2.typing.MatLike, second: cv2.typing.MatLike) -> float:
    """Intersection over union."""
    shared, _ = cv2.intersectConvexConvex(first, second)
    return shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1)

"""A simulated video along a pile."""

import cv2
import numpy as np

from endgrain.simulate.pile import Pile, Viewpoint


def walk_frames(rng, pile: Pile, size: tuple[int, int], view: float, count: int, blurred: float = 0.3):
    """Yields each frame, and each log's polygon in it. A share of the frames is `blurred` by the hand.

    The frames are views of one long photo, so all the ends lie in one plane.
    """
    scale, margin = 1.2 * size[0] / view, 0.3 * view
    extent = np.array([pile.width + 2 * margin, view * size[1] / size[0] + margin])
    middle = np.array([pile.width / 2, -pile.height / 2, 0])
    whole = Viewpoint(tuple((extent * scale).astype(int).tolist()), middle, 0.75 * extent[0])
    photo, polygons = pile.photograph(rng, whole), [np.float32([each]) for each in pile.outlines(whole)]
    corners = middle + np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * view / 4
    for camera in pile.walk(rng, size, view, count):
        turn = cv2.getPerspectiveTransform(*(np.float32(each.project(corners)) for each in (whole, camera)))
        pixels = cv2.warpPerspective(photo, turn, size, borderMode=cv2.BORDER_REFLECT)
        if rng.uniform() < blurred:
            pixels = cv2.blur(pixels, (size[0] // 100, 1))
        yield pixels, [cv2.perspectiveTransform(each, turn)[0] for each in polygons]


def whole_in(polygons, size) -> set[int]:
    return {log for log, each in enumerate(polygons) if (each > 0).all() and (each < size).all()}

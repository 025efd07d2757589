"""Finds every face in a photo, looking closer only where that is needed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from endgrain.basics.arrays import Array
from endgrain.basics.domain import SMALLEST_PILE, Stage
from endgrain.vision import weights
from endgrain.vision.inference import Network
from endgrain.vision.outline import Outline, distinct, warp
from endgrain.vision.process import for_each_face
from endgrain.vision.segmenter.instances import separate
from endgrain.vision.wood_check import least_logit, wood_logits

MULTIPLE = 32
"""The network's input sides must be multiples of this."""
GLANCE = 256
"""The side of the first look, and of a lone face's close-up. It is that of the training scenes."""
IN_A_PILE = 128
"""The side of a close-up, for a face among others. Set by hand, as detail against time."""
PILE_SIDES = (640, 1280)
"""Each look is given by the side of a square with as many pixels. Set by hand, likewise."""
LONGEST_SIDE = 4
"""Times that side, which bounds the look at a very narrow photo. Set by hand."""
CLOSE_UP_REACH = 0.72
"""From a face's centre to its close-up's edge, in its longest diameters. Set by hand, to show all its rim."""
SHARP = 110
"""A face this many input pixels wide has a good outline, and is the subject of its photo. Set by hand."""
WHOLE = 56
"""A face this wide in one look may fall to pieces in the next, closer one. Set by hand."""
CROWDED = 16
"""Faces this small in one look suggest smaller ones that it missed. Set by hand."""
SMALLEST_CROWD = 10
"""It takes so many of them to call for the closest look, which costs the most. Set by hand."""
COMPANY_REACH, FEWEST_COMPANIONS = 2.5, 2
"""A face lies in a pile if it has so many others within so many of its widths. Set by hand."""
SPECK = 0.08
"""Outside a pile, a round thing narrower than this share of the photo is more likely a bud or a stone. Set by
hand."""
CONFIDENCE = 0.75
"""The least mean probability over a face's core. Set by hand, as lost faces against false ones."""
CLOSE_UP_CONFIDENCE = 0.8
"""The same for a face that is seen large, where the network should be surer. Set by hand."""
SURE = 0.9
"""From this confidence on, a large face needs no closer look. Set by hand."""
MOST_INSIDE = 2
"""A doubtful face that holds more sure ones than this is a heap of them. Set by hand."""
SURROUNDED = 4
"""Neighbours that vouch for a doubtful face. Set by hand."""
NEIGHBOUR_REACH = 1.5
"""How near they must lie, in the pile's median widths. Set by hand, to reach the faces that touch it."""
ODD_ONE = 0.06
"""A face whose confidence is this far below its pile's may be a leaf or a stone. Set by hand."""


class FaceSearch:
    def __init__(self, read_weights: Callable[[], bytes]) -> None:
        self._network = Network("segmenter", read_weights)

    def outlines(self, pixels: Array, stage: Stage, worth_a_close_up: float) -> list[Outline]:
        found = self.candidates(pixels, worth_a_close_up)
        # A few faces speak for a pile, but for any strays.
        asked = found[:: max(1, len(found) // SMALLEST_PILE)]
        logits = wood_logits(pixels, asked)
        if len(found) >= SMALLEST_PILE and np.median(logits) > 0:
            strays = np.flatnonzero(_strays(found))
            doubted = strays[np.array(wood_logits(pixels, [found[number] for number in strays])) <= 0]
            return [face for number, face in enumerate(found) if number not in doubted]
        # One too small to enrol needs only even odds, so that its photographer is told to move closer.
        needed = (least_logit(pixels, face) * (face.widths[0] >= worth_a_close_up) for face in asked)
        return [face for face, logit, least in zip(asked, logits, needed, strict=True) if logit > least]

    def candidates(self, pixels: Array, worth_a_close_up: float) -> list[Outline]:
        return segment(self._network, pixels, worth_a_close_up)


SHIPPED_SEGMENTER = FaceSearch((weights.FOLDER / weights.SEGMENTER).read_bytes)


def segment(network: Network, pixels: Array, worth_a_close_up: float) -> list[Outline]:
    """Every face in (H, W, 3) RGB. Those `worth_a_close_up` pixels wide are checked and outlined closely."""
    side = float(np.sqrt(pixels.shape[0] * pixels.shape[1]))
    look = GLANCE
    faces = _look(network, pixels, look)
    glanced = [face for face in faces if face.diameter * GLANCE / side >= SHARP and face.confidence >= SURE]
    for closer in () if glanced else PILE_SIDES:
        widths = [face.diameter * look / side for face in faces]
        if look > GLANCE and (look >= side or len(faces) < SMALLEST_CROWD or np.median(widths) > CROWDED):
            break
        seen = _look(network, pixels, closer)
        whole = [
            face
            for face, width in zip(faces, widths, strict=True)
            if width >= WHOLE and not _is_a_heap(face, seen)
        ]
        faces, look = distinct([*whole, *seen]), closer
    return distinct(
        sorted(_looked_over(network, pixels, faces, worth_a_close_up), key=lambda face: -face.area)
    )


class CloseUp(NamedTuple):
    face: Outline
    side: int
    otherwise: Sequence[Outline]
    """What stands if the close-up shows no face."""


def _looked_over(
    network: Network, pixels: Array, faces: list[Outline], worth_a_close_up: float
) -> list[Outline]:
    side = float(np.sqrt(pixels.shape[0] * pixels.shape[1]))
    centres, pile = np.array([face.centre for face in faces]), len(faces) >= SMALLEST_PILE
    kept, close_ups = [], []
    for face in faces:
        reach = COMPANY_REACH * face.diameter
        in_company = (
            pile and (np.linalg.norm(centres - face.centre, axis=1) < reach).sum() > FEWEST_COMPANIONS
        )
        if face.diameter * GLANCE / side >= SHARP:
            kept += [face] if face.confidence >= CLOSE_UP_CONFIDENCE else []
        elif in_company and face.diameter < worth_a_close_up:
            kept.append(face)
        elif in_company:
            close_ups.append(CloseUp(face, IN_A_PILE, [face]))
        elif pile or face.diameter >= min(worth_a_close_up, SPECK * side):
            close_ups.append(CloseUp(face, GLANCE, []))
    views = for_each_face(lambda each: _close_view(pixels, each.face, each.side), close_ups)
    found = _faces_in(network, [view for view, _ in views])
    for close_up, (_, to_photo), own in zip(close_ups, views, found, strict=True):
        sure = (seen.mapped(to_photo) for seen in own if seen.confidence >= CLOSE_UP_CONFIDENCE)
        kept += [seen for seen in sure if seen.contains(close_up.face.centre)] or close_up.otherwise
    return kept


def _strays(pile: list[Outline]) -> Array:
    """Which faces the segmenter doubts, and no ring of neighbours vouches for."""
    confidences, centres = (
        np.array([face.confidence for face in pile]),
        np.array([face.centre for face in pile]),
    )
    reach = NEIGHBOUR_REACH * np.median([face.diameter for face in pile])
    neighbours = KDTree(centres).query_ball_point(centres, reach, return_length=True) - 1
    return np.asarray((confidences < np.median(confidences) - ODD_ONE) & (neighbours < SURROUNDED))


def _is_a_heap(face: Outline, closer: list[Outline]) -> bool:
    """From afar, dark faces that touch can look like one."""
    return (
        face.confidence < SURE
        and sum(each.confidence >= SURE and face.contains(each.centre) for each in closer) > MOST_INSIDE
    )


def _look(network: Network, pixels: Array, side: int) -> list[Outline]:
    extent = np.array(pixels.shape[1::-1])
    steps = np.clip(
        np.round(extent * side / np.sqrt(extent.prod()) / MULTIPLE), 1, LONGEST_SIDE * side // MULTIPLE
    )
    width, height = (MULTIPLE * steps).astype(int).tolist()
    while pixels.shape[1] >= 4 * width and pixels.shape[0] >= 4 * height:  # halving is far quicker
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    view = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    return [face.scaled(extent / (width, height)) for face in _faces_in(network, [view])[0]]


def _close_view(pixels: Array, face: Outline, side: int) -> tuple[Array, Array]:
    """A view of one face, and the 2 x 3 mapping from it to the photo."""
    extent, reach = np.array(pixels.shape[1::-1]), CLOSE_UP_REACH * face.widths[1]
    low, high = np.maximum(face.centre - reach, 0), np.minimum(face.centre + reach, extent)
    size = np.maximum(1, np.round((high - low) / (2 * reach) * side / MULTIPLE)).astype(int) * MULTIPLE
    zoom = size / (high - low)
    view = warp(pixels, np.c_[np.diag(zoom), -low * zoom], (int(size[0]), int(size[1])))
    return view, np.c_[np.diag(1 / zoom), low]


def _faces_in(network: Network, views: Sequence[Array]) -> list[list[Outline]]:
    marked = list(zip(network([view[None] for view in views]), views, strict=True))
    found = for_each_face(lambda each: separate(each[0][0], each[1].shape[1::-1]), marked)
    return [[face for face in own if face.confidence >= CONFIDENCE] for own in found]

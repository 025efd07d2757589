"""Finds every face in a photo, looking closer only where that is needed."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree

from endgrain.arrays import Array
from endgrain.domain import Stage
from endgrain.vision import runtime, weights
from endgrain.vision.outline import Outline, distinct, warp
from endgrain.vision.patch import Patch
from endgrain.vision.process import for_each_face
from endgrain.vision.segmenter.instances import separate
from endgrain.vision.segmenter.network import MULTIPLE, FaceNet
from endgrain.vision.wood_check import least_logit, wood_logits

GLANCE = 256
IN_A_PILE = 128
"""The side of a close-up, for a face among others."""
PILE_SIDES = (640, 1280)
"""Each look is given by the side of a square with as many pixels."""
SHARP = 110
"""A face this many input pixels wide has a good outline, and is the subject of its photo."""
WHOLE = 56
"""A face this wide in one look may fall to pieces in the next, closer one."""
CROWDED = 16
"""Faces this small in one look suggest smaller ones that it missed."""
SMALLEST_PILE = 6
SPECK = 0.08
"""Outside a pile, a round thing narrower than this share of the photo is more likely a bud or a stone."""
CONFIDENCE = 0.75
"""The least mean probability over a face's core."""
CLOSE_UP_CONFIDENCE = 0.8
SURE = 0.9
SURROUNDED = 4
ODD_ONE = 0.06
"""A face whose confidence is this far below its pile's may be a leaf or a stone."""


class FaceSearch:
    def __init__(self, read_weights: Callable[[], bytes]) -> None:
        self._read_weights = read_weights

    def outlines(self, pixels: Array, stage: Stage, worth_a_close_up: float) -> list[Outline]:
        found = self.candidates(pixels, worth_a_close_up)
        # A few faces speak for a pile, but for any strays.
        asked = found[:: max(1, len(found) // SMALLEST_PILE)]
        logits = wood_logits(pixels, asked)
        if len(found) >= SMALLEST_PILE and np.median(logits) > 0:
            strays = _strays(found)
            return [
                face
                for face, is_stray in zip(found, strays, strict=True)
                if not is_stray or wood_logits(pixels, [face])[0] > 0
            ]
        # One too small to enrol needs only even odds, so that its photographer is told to move closer.
        needed = (least_logit(pixels, face) * (face.widths[0] >= worth_a_close_up) for face in asked)
        return [face for face, logit, least in zip(asked, logits, needed, strict=True) if logit > least]

    def candidates(self, pixels: Array, worth_a_close_up: float) -> list[Outline]:
        return segment(self._network, pixels, worth_a_close_up)

    def cut(self, pixels: Array, outline: Outline, size: tuple[int, int]) -> Patch:
        return Patch.cut(pixels, outline, size)

    @cached_property
    def _network(self) -> FaceNet:
        return runtime.loaded(FaceNet(), self._read_weights(), runtime.precision())


SHIPPED_SEGMENTER = FaceSearch((weights.FOLDER / weights.SEGMENTER).read_bytes)


def segment(network: FaceNet, pixels: Array, worth_a_close_up: float) -> list[Outline]:
    """Every face in (H, W, 3) RGB. Those `worth_a_close_up` pixels wide are checked and outlined closely."""
    side = float(np.sqrt(pixels.shape[0] * pixels.shape[1]))
    look = GLANCE
    faces = _look(network, pixels, look)
    glanced = [face for face in faces if face.diameter * GLANCE / side >= SHARP and face.confidence >= SURE]
    for closer in () if glanced else PILE_SIDES:
        widths = [face.diameter * look / side for face in faces]
        if look > GLANCE and (look >= side or len(faces) < 10 or np.median(widths) > CROWDED):
            break
        seen = _look(network, pixels, closer)
        whole = [
            face
            for face, width in zip(faces, widths, strict=True)
            if width >= WHOLE and not _is_a_heap(face, seen)
        ]
        faces, look = distinct([*whole, *seen]), closer
    centres, pile = np.array([face.centre for face in faces]), len(faces) >= SMALLEST_PILE

    def looked_over(face: Outline) -> list[Outline]:
        in_company = pile and (np.linalg.norm(centres - face.centre, axis=1) < 2.5 * face.diameter).sum() > 2
        if face.diameter * GLANCE / side >= SHARP:
            return [face] if face.confidence >= CLOSE_UP_CONFIDENCE else []
        if in_company:
            return (face.diameter >= worth_a_close_up and _close_up(network, pixels, face, IN_A_PILE)) or [
                face
            ]
        is_worth_it = pile or face.diameter >= min(worth_a_close_up, SPECK * side)
        return _close_up(network, pixels, face, GLANCE) if is_worth_it else []

    checked = [face for each in for_each_face(looked_over, faces) for face in each]
    return distinct(sorted(checked, key=lambda face: -face.area))


def _strays(pile: list[Outline]) -> Array:
    """Which faces the segmenter doubts, and no ring of neighbours vouches for."""
    confidences, centres = (
        np.array([face.confidence for face in pile]),
        np.array([face.centre for face in pile]),
    )
    reach = 1.5 * np.median([face.diameter for face in pile])
    neighbours = KDTree(centres).query_ball_point(centres, reach, return_length=True) - 1
    return np.asarray((confidences < np.median(confidences) - ODD_ONE) & (neighbours < SURROUNDED))


def _is_a_heap(face: Outline, closer: list[Outline]) -> bool:
    """From afar, dark faces that touch can look like one."""
    return (
        face.confidence < SURE
        and sum(each.confidence >= SURE and face.contains(each.centre) for each in closer) > 2
    )


def _look(network: FaceNet, pixels: Array, side: int) -> list[Outline]:
    extent = np.array(pixels.shape[1::-1])
    steps = np.clip(np.round(extent * side / np.sqrt(extent.prod()) / MULTIPLE), 1, 4 * side // MULTIPLE)
    width, height = (MULTIPLE * steps).astype(int).tolist()
    while pixels.shape[1] >= 4 * width and pixels.shape[0] >= 4 * height:  # halving is far quicker
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    view = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    return [face.scaled(extent / (width, height)) for face in _faces_in(network, view)]


def _close_up(network: FaceNet, pixels: Array, face: Outline, side: int) -> list[Outline]:
    """The face as a view of its own shows it; nothing, if that view finds none."""
    extent, reach = np.array(pixels.shape[1::-1]), 0.72 * face.widths[1]
    low, high = np.maximum(face.centre - reach, 0), np.minimum(face.centre + reach, extent)
    size = np.maximum(1, np.round((high - low) / (2 * reach) * side / MULTIPLE)).astype(int) * MULTIPLE
    zoom = size / (high - low)
    view = warp(pixels, np.c_[np.diag(zoom), -low * zoom], (int(size[0]), int(size[1])))
    found = [seen.mapped(np.c_[np.diag(1 / zoom), low]) for seen in _faces_in(network, view)]
    return [seen for seen in found if seen.confidence >= CLOSE_UP_CONFIDENCE and seen.contains(face.centre)]


@torch.inference_mode()
def _faces_in(network: FaceNet, view: Array) -> list[Outline]:
    logits = network(torch.from_numpy(view[None]).to(runtime.device()))[0].float().cpu().numpy()
    return [
        face for face in separate(logits, (view.shape[1], view.shape[0])) if face.confidence >= CONFIDENCE
    ]

"""What people put on a face. One mark can go on many logs, and must never link them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.cut import Cut
from endgrain.simulate.noise import blend, smooth

SIDE = 256
COLOURS = np.array(
    [(235, 220, 50), (230, 90, 30), (200, 35, 40), (40, 90, 200), (240, 240, 235), (40, 160, 80)]
)


@dataclass(frozen=True)
class Marking:
    pixels: Array
    """(SIDE, SIDE, 3) float32 RGB."""
    opacity: Array
    width: float
    """As a share of the face's width."""

    def put_on(self, rng: Generator, cut: Cut) -> Cut:
        height, width = cut.mask.shape
        scale = self.width * width / SIDE
        placing: Array = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(0, 360), scale)
        placing[:, 2] += (0.5 + rng.uniform(-0.3, 0.3, 2) * (0.8 - self.width)) * (width, height) - SIDE / 2
        pixels, opacity = (
            cv2.warpAffine(cv2.GaussianBlur(layer, (0, 0), 0.4 / scale), placing, (width, height))
            for layer in (self.pixels, self.opacity)
        )
        return replace(cut, pixels=blend(cut.pixels, pixels, opacity))


def label(rng: Generator) -> Marking:
    """A printed plastic tag with a bar code."""
    ink = np.zeros((SIDE, SIDE), np.uint8)
    for row in (85, 125):
        cv2.putText(ink, _code(rng, 8), (14, row), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 255, 3, cv2.LINE_AA)
    ink[145:200, 18:238] = 255 * np.repeat(rng.integers(0, 2, 55), 4)
    tag = np.zeros((SIDE, SIDE), np.float32)
    tag[40:216, 2:-2] = 1
    return Marking(
        blend(_plain(rng.choice(COLOURS)), np.full(3, 20), ink / 255), tag, rng.uniform(0.15, 0.34)
    )


def stamp(rng: Generator) -> Marking:
    """An owner's brand, hammered or inked."""
    ink = np.zeros((SIDE, SIDE), np.uint8)
    cv2.circle(ink, (SIDE // 2, SIDE // 2), 118, 255, 9, cv2.LINE_AA)
    for row in (115, 190):
        cv2.putText(ink, _code(rng, 3), (52, row), cv2.FONT_HERSHEY_DUPLEX, 2.4, 255, 7, cv2.LINE_AA)
    return Marking(_plain(np.array([45, 35, 35])), ink / np.float32(300), rng.uniform(0.2, 0.45))


def paint(rng: Generator) -> Marking:
    """Letters sprayed through a stencil, across most of the face."""
    ink = np.zeros((SIDE, SIDE), np.uint8)
    cv2.putText(ink, _code(rng, 3), (8, 170), cv2.FONT_HERSHEY_SIMPLEX, 3.9, 255, 16, cv2.LINE_AA)
    spray = cv2.GaussianBlur(ink / np.float32(255), (0, 0), 2.5) * (1 + 0.25 * smooth(rng, ink.shape, 70))
    return Marking(_plain(rng.choice(COLOURS)), np.clip(spray, 0, 0.92), rng.uniform(0.45, 0.75))


MARKS = (label, stamp, paint)


def _plain(colour: Array) -> Array:
    return np.full((SIDE, SIDE, 3), colour, np.float32)


def _code(rng: Generator, length: int) -> str:
    return "".join(rng.choice(list("ABEFHKMNRSX0234589"), length))

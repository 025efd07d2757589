"""Puts faces in a scene and photographs it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.cut import Cut
from endgrain.simulate.noise import blend, shade, smooth, tinted
from endgrain.simulate.weather import soil


@dataclass(frozen=True)
class Pose:
    centre: tuple[float, float]
    width: float
    """In pixels."""
    tilt: float = 0
    """Degrees between the camera's axis and the log's."""


class Scene:
    def __init__(self, backdrop: Array) -> None:
        self.pixels = backdrop.astype(np.float32)
        self.labels: Array = np.zeros(backdrop.shape[:2], np.int32)
        """0 on the background, and a number of its own on each face."""

    def place(self, rng: Generator, cut: Cut, pose: Pose, bark: float = 0.03, stem: float = 0) -> Array:
        """Draws the face at any rotation, and returns where it shows.

        `bark` is the rim's thickness and `stem` the visible length of the log's side, in face widths.
        """
        if pose.width < 0.7 * cut.mask.shape[1]:
            cut = cut.resized(1.1 * pose.width / cut.mask.shape[1])
        view = homography(rng, cut.mask.shape, pose)
        size = self.labels.shape[::-1]
        face, opacity = (cv2.warpPerspective(layer, view, size) for layer in (cut.pixels, cut.mask))
        shown = opacity > 0.5
        if bark or stem:
            self._draw_bark(rng, shown, bark * pose.width, stem * pose.width)
        self.pixels = blend(self.pixels, face, opacity)
        self.labels[shown] = self.labels.max() + 1
        return np.asarray(shown)

    def _draw_bark(self, rng: Generator, face: Array, rim: float, length: float) -> None:
        outlines, _ = cv2.findContours(face.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_L1)
        body = np.zeros(face.shape, np.uint8)
        direction = np.exp(1j * rng.uniform(0, 2 * np.pi))
        for reach in np.linspace(0, length + rim, 7):
            shift = (int(reach * direction.real), int(reach * direction.imag))
            cv2.drawContours(body, outlines, -1, 255, -1, offset=shift)
            cv2.drawContours(body, outlines, -1, 255, max(1, int(2 * rim)), offset=shift)
        furrows = rng.uniform(0.1, 0.35) * smooth(rng, face.shape, rng.uniform(25, 150))
        opacity = cv2.blur(body, (3, 3)) / np.float32(255)
        self.pixels = blend(self.pixels, shade(soil(rng, face.shape), furrows), opacity)
        self.labels[body > 0] = 0

    def expose(self, rng: Generator, blur: tuple[float, float] = (0.4, 1.1)) -> Array:
        """(H, W, 3) uint8 RGB, with uneven light, a colour cast, blur and sensor noise."""
        shape = self.labels.shape
        light = tinted(rng.uniform(0.9, 1.05) * rng.uniform(0.95, 1.05, 3), 0.1 * smooth(rng, shape, 2))
        pixels = cv2.GaussianBlur(cv2.multiply(self.pixels, light), (0, 0), rng.uniform(*blur))
        grain = rng.uniform(1, 4) * rng.standard_normal(shape, dtype=np.float32)
        exposed: Array = np.maximum(pixels + cv2.merge([grain, grain, grain]), 0)
        return cv2.convertScaleAbs(exposed)


def photograph(
    rng: Generator, cut: Cut, backdrop: Array, max_tilt: float = 20, dirt: Array | None = None
) -> bytes:
    """A JPEG of one log in front of `backdrop`, through a lens with the given `dirt`."""
    height, width = backdrop.shape[:2]
    x, y = rng.uniform(0.47, 0.53, 2) * (width, height)
    scene = Scene(backdrop)
    pose = Pose((x, y), min(width, height) * rng.uniform(0.68, 0.86), rng.uniform(0, max_tilt))
    scene.place(rng, cut, pose, bark=rng.uniform(0.005, 0.025), stem=pose.tilt / 200)
    if dirt is not None:
        scene.pixels = blend(scene.pixels, np.array([30, 26, 22]), dirt)
    return to_jpeg(scene.expose(rng))


def lens_dirt(rng: Generator, shape: tuple[int, int]) -> Array:
    """(H, W) opacity of the specks and smears on a fixed camera's window."""
    specks = np.clip(2.5 * (smooth(rng, shape, 110) - 1.7), 0, 0.85)
    smears = np.clip(0.5 * (smooth(rng, shape, 22) - 1.2), 0, 0.4)
    return np.asarray(np.maximum(specks, smears))


def to_jpeg(pixels: Array, quality: int = 88) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def homography(rng: Generator, shape: tuple[int, ...], pose: Pose) -> Array:
    """The homography of a pinhole camera that stands 2.5 face widths away."""
    height, width = shape
    corners = np.array([0, width, width + 1j * height, 1j * height])
    spin, axis = np.exp(2j * np.pi * rng.uniform(size=2))
    flat = (corners - corners.mean()) / max(shape) * spin
    tilt = np.radians(pose.tilt)
    seen = (flat.real * np.cos(tilt) + 1j * flat.imag) / (1 + flat.real * np.sin(tilt) / 2.5)
    target = seen * axis * pose.width + complex(*pose.centre)
    source, destination = (np.c_[z.real, z.imag].astype(np.float32) for z in (corners, target))
    return cv2.getPerspectiveTransform(source, destination)

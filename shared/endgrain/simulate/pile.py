"""A pile of logs with known sizes, and a pinhole camera in front of it. Lengths are in millimetres."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.loads.marker import PAGE_MM, marker_sheet
from endgrain.simulate.backdrops import forest_floor
from endgrain.simulate.cut import Cut, saw
from endgrain.simulate.noise import blend, fractal, smooth, tinted
from endgrain.simulate.tree import Stand, Tree
from endgrain.simulate.weather import soil

ROOM = 1.12
"""What a log takes up with its bark and its bends, in diameters."""
FOCAL_LENGTH = 0.75
"""In picture widths: a phone's main camera."""
SHADOW = (24, 21, 18)
STEEL, TYRE, CHASSIS = (52, 78, 112), (22, 22, 24), (60, 62, 66)


@dataclass(frozen=True)
class StackedLog:
    cut: Cut
    diameter: float
    """Of the circle with the area of its wood."""


@dataclass(frozen=True)
class Viewpoint:
    size: tuple[int, int]
    target: Array
    """The point that it looks at: x to the right, y down and z into the pile."""
    distance: float
    yaw: float = 0
    pitch: float = 0
    """Degrees."""

    @property
    def millimetres_per_pixel(self) -> float:
        """At the target, by area."""
        slant = np.cos(np.radians(self.yaw)) * np.cos(np.radians(self.pitch))
        return float(self.distance / (FOCAL_LENGTH * self.size[0]) / np.sqrt(slant))

    def project(self, points: Array) -> Array:
        """(..., 3) to (..., 2) pixels, counted from the corner of the first."""
        yaw, pitch = (
            cv2.Rodrigues(np.radians(turn))[0] for turn in ([0.0, self.yaw, 0], [self.pitch, 0.0, 0])
        )
        seen = (points - self.target) @ (pitch @ yaw).T + (0, 0, self.distance)
        return np.asarray(
            FOCAL_LENGTH * self.size[0] * seen[..., :2] / seen[..., 2:] + np.array(self.size) / 2
        )


def felled_logs(rng: Generator, diameters: Sequence[float], side: int = 320) -> list[StackedLog]:
    """Trees of one stand, each drawn `side` pixels wide."""
    stand = Stand.random(rng)
    return [StackedLog(saw(rng, Tree(rng, stand), side=side), diameter) for diameter in diameters]


def stacked(rng: Generator, diameters: Sequence[float], width: float, stagger: float = 0) -> Array:
    """(N, 3) centres. Each log rolls to a low place between two stakes, and sticks out by about `stagger`."""
    radii, centres = ROOM * np.array(diameters) / 2, np.zeros((len(diameters), 3))
    for number, radius in enumerate(radii):
        xs = np.linspace(radius, width - radius, 400)
        gaps = (radius + radii[:number]) ** 2 - (xs[:, None] - centres[:number, 0]) ** 2
        resting = np.where(gaps > 0, centres[:number, 1] - np.sqrt(np.maximum(gaps, 0)), 0)
        ys = resting.min(axis=1, initial=-radius)
        lowest = np.argmax(ys - 1e-4 * xs)
        centres[number] = xs[lowest], ys[lowest], rng.normal(0, stagger)
    return centres


class Pile:
    def __init__(self, rng: Generator, logs: Sequence[StackedLog], width: float, stagger: float = 0) -> None:
        self.logs, self.width = logs, width
        self.centres = stacked(rng, [log.diameter for log in logs], width, stagger)
        self.height = float(
            max(ROOM * log.diameter / 2 - y for log, y in zip(logs, self.centres[:, 1], strict=True))
        )
        self._turns, self._lights = rng.uniform(0, 2 * np.pi, len(logs)), rng.uniform(0.75, 1, len(logs))
        self._sheets: list[Array] = []
        self.on_truck = False

    def add_marker(self, rng: Generator, centre: Array, tilt: float = 0) -> None:
        """The sheet hangs askew, and out of the plane of the ends by about `tilt` degrees."""
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*PAGE_MM, 0) / 2
        self._sheets.append(centre + corners @ cv2.Rodrigues(np.radians(rng.normal(0, (tilt, tilt, 5))))[0])

    def camera(
        self, size: tuple[int, int], yaw: float = 0, pitch: float = 0, fill: float = 0.92
    ) -> Viewpoint:
        """Just far enough away for the pile to take up `fill` of the picture."""
        low = 0.3 * self.height if self.on_truck else 0
        corners = np.array([(x, y, 0) for x in (0, self.width) for y in (low, -self.height)])
        for distance in np.geomspace(0.5, 20, 300) * max(self.width, self.height):
            camera = Viewpoint(size, corners.mean(axis=0), distance, yaw, pitch)
            if (abs(camera.project(corners) / size - 0.5) < fill / 2).all():
                break
        return camera

    def walk(self, rng: Generator, size: tuple[int, int], view: float, frames: int) -> Iterator[Viewpoint]:
        """Each frame's camera, as a hand carries it from end to end. It sees `view` of the width."""
        distance, sway = view * FOCAL_LENGTH, rng.uniform(0, 2 * np.pi, 4)
        for x in np.linspace(0.4 * view, self.width - 0.4 * view, frames):
            up, back, yaw, pitch = np.sin(sway + x / view * np.array([9, 4, 7, 11]))
            target = np.array([x, -self.height / 2 + 0.01 * view * up, 0])
            yield Viewpoint(size, target, distance * (1 + 0.03 * back), 2 * yaw, pitch)

    def outlines(self, camera: Viewpoint) -> list[list[list[int]]]:
        """Each log's true polygon, with the parts that are hidden or beyond the picture."""
        polygons = []
        for number, log in enumerate(self.logs):
            edges, _ = cv2.findContours(
                (log.cut.mask > 0.5).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
            )
            edge = max(edges, key=len)[::8, 0] @ (1, 1j) + (0.5 + 0.5j)
            seen = camera.project(self.centres[number] + self._from_centre(number, edge))
            polygons.append(seen.round().astype(int).tolist())
        return polygons

    def photograph(self, rng: Generator, camera: Viewpoint) -> Array:
        """(H, W, 3) uint8 RGB."""
        small = (_yard if self.on_truck else forest_floor)(rng, (camera.size[1] * 960 // camera.size[0], 960))
        pixels = cv2.resize(cv2.convertScaleAbs(small), camera.size)
        if self.on_truck:
            self._draw_truck(pixels, camera)
        _fill(pixels, cv2.convexHull(camera.project(self.centres).astype(np.float32))[:, 0], SHADOW)
        for number in range(len(self.logs)):
            _fill(pixels, camera.project(self._rim(number, 1.35) + np.array([0, 0, 120])), SHADOW)
        for number in np.argsort(-self.centres[:, 2]):
            self._draw_log(rng, pixels, camera, number)
        for corners in self._sheets:
            sheet = np.asarray(marker_sheet(4).convert("RGB"), np.float32) * 0.8 + 25
            _lay(pixels, sheet, np.ones(sheet.shape[:2], np.float32), camera.project(corners))
        grain = np.empty(pixels.shape, np.int8)
        cv2.setRNGSeed(int(rng.integers(2**31)))
        cv2.randn(grain, np.zeros(3), np.full(3, 2.0))
        return np.asarray(cv2.add(cv2.GaussianBlur(pixels, (0, 0), 0.6), grain, dtype=cv2.CV_8U))

    def _rim(self, number: int, diameters: float) -> Array:
        turns = np.linspace(0, 2 * np.pi, 40)
        circle = np.c_[np.cos(turns), np.sin(turns), np.zeros(40)]
        return np.asarray(self.centres[number] + circle * diameters * self.logs[number].diameter / 2)

    def _from_centre(self, number: int, points: Array) -> Array:
        """From complex pixels of a log's cut to (N, 3) offsets from the log's centre."""
        log = self.logs[number]
        millimetres = log.diameter / (2 * np.sqrt(log.cut.mask.sum() / np.pi))
        flat = (
            (points - complex(*log.cut.mask.shape[::-1]) / 2) * millimetres * np.exp(1j * self._turns[number])
        )
        return np.column_stack([flat.real, flat.imag, np.zeros(len(flat))])

    def _draw_log(self, rng: Generator, pixels: Array, camera: Viewpoint, number: int) -> None:
        cut = self.logs[number].cut
        height, width = cut.mask.shape
        corners = self._from_centre(number, np.array([0, width, width + 1j * height, 1j * height]))
        bark = soil(np.random.default_rng(number), cut.mask.shape)
        for depth in range(120, -1, -15):  # its side, which hides a neighbour that lies deeper
            behind = self.centres[number] + 1.06 * corners + (0, 0, depth)
            _lay(pixels, bark * (1 - depth / 200), cut.mask, camera.project(behind))
        light = self._lights[number] * np.exp(0.06 * smooth(rng, cut.mask.shape, 2))
        _lay(pixels, cut.pixels * light[..., None], cut.mask, camera.project(self.centres[number] + corners))

    def _draw_truck(self, pixels: Array, camera: Viewpoint) -> None:
        def beam(left: float, top: float, right: float, bottom: float, colour: tuple[int, int, int]) -> None:
            corners = np.array([(left, top, 60), (right, top, 60), (right, bottom, 60), (left, bottom, 60)])
            _fill(pixels, camera.project(corners), colour)

        unit = self.width / 25
        for left in (0, 3 * unit, 19.3 * unit, 22.3 * unit):
            beam(left, 2.2 * unit, left + 2.7 * unit, 12 * unit, TYRE)
        beam(7 * unit, unit, 18 * unit, 4 * unit, CHASSIS)
        beam(-unit, 0, self.width + unit, 1.6 * unit, STEEL)
        for left in (-unit, self.width):
            beam(left, -1.08 * self.height, left + unit, 0, STEEL)


def _yard(rng: Generator, shape: tuple[int, int]) -> Array:
    """Gravel under a grey sky."""
    sky = tinted(np.array([186, 200, 214]), 0.05 * fractal(rng, shape, 3))
    gravel = tinted(np.array([118, 114, 106]), 0.06 * smooth(rng, shape, 6) + 0.1 * smooth(rng, shape, 400))
    return np.where(np.arange(shape[0])[:, None, None] < 0.7 * shape[0], sky, gravel)


def _fill(pixels: Array, polygon: Array, colour: tuple[int, int, int]) -> None:
    cv2.fillPoly(pixels, [polygon.round().astype(np.int32)], colour, cv2.LINE_AA)


def _lay(pixels: Array, picture: Array, opacity: Array, corners: Array) -> None:
    """Draws a picture with its four corners at `corners`."""
    low = np.maximum(corners.min(axis=0), 0).astype(int)
    window = pixels[
        low[1] : max(0, int(corners[:, 1].max()) + 2), low[0] : max(0, int(corners[:, 0].max()) + 2)
    ]
    if not window.size:
        return
    if (scale := 1.3 * np.linalg.norm(corners[1] - corners[0]) / opacity.shape[1]) < 1:
        picture, opacity = (
            cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for layer in (picture, opacity)
        )
    own = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * opacity.shape[::-1]
    view = cv2.getPerspectiveTransform(
        (own - 0.5).astype(np.float32), (corners - low - 0.5).astype(np.float32)
    )
    size = window.shape[1::-1]
    seen = cv2.warpPerspective(picture, view, size, borderMode=cv2.BORDER_REPLICATE)
    window[:] = cv2.convertScaleAbs(
        blend(window.astype(np.float32), seen, cv2.warpPerspective(opacity, view, size))
    )

"""Distractions that teach the segmenter what a face is not."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from endgrain.basics.arrays import Array
from endgrain.simulate.camera import Pose, Scene
from endgrain.simulate.cut import Cut
from endgrain.simulate.marks import COLOURS
from endgrain.simulate.noise import blend, fractal, shade, smooth, streaks, tinted
from endgrain.simulate.weather import soil
from endgrain.training.sources import Outlined, rasterise


def faceless_crops(rng: Generator, photo: Outlined, most: int = 4) -> list[Array]:
    """Squares of ground, bark, sky and forest, well clear of every face."""
    clearance = cv2.dilate(
        (rasterise(photo.outlines, photo.pixels.shape) > 0).astype(np.uint8), np.ones((41, 41))
    )
    crops = []
    for side in np.linspace(0.5, 0.2, 80) * min(clearance.shape):
        top, left = rng.integers(0, np.array(clearance.shape) - int(side))
        window = np.s_[top : top + int(side), left : left + int(side)]
        if not clearance[window].any():
            crops.append(photo.pixels[window])
    return crops[:most]


def cut_out(photo: Outlined, side: int) -> Cut:
    mask = rasterise(photo.outlines[:1], photo.pixels.shape).astype(np.float32)
    return Cut(photo.pixels.astype(np.float32), mask).resized(side / max(mask.shape))


def restain(rng: Generator, cut: Cut) -> Cut:
    """Often gives the wood another species' colour and a heartwood, whose edge is not the face's."""
    if rng.random() < 0.45:
        return cut
    warmth = rng.uniform(0.1, 1.4)
    colour = rng.uniform(80, 225) * np.array([1, 1 - 0.23 * warmth, 1 - 0.42 * warmth])
    grey = cv2.cvtColor(cut.pixels, cv2.COLOR_RGB2GRAY) + 1
    pixels = tinted(colour, np.log(grey / grey[cut.mask > 0.5].mean()))
    if rng.random() < 0.4:
        depth = cv2.distanceTransform(np.pad(cut.mask > 0.5, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        inward = depth / depth.max() + 0.03 * smooth(rng, depth.shape, 8) - rng.uniform(0.1, 0.5)
        tint = np.exp(-rng.uniform(0.3, 1.3) * np.array([0.25, 0.5, 0.6]), dtype=np.float32)
        pixels = blend(pixels, pixels * tint, np.clip(25 * inward, 0, 1))
    return Cut(pixels, cut.mask)


def boards(rng: Generator, shape: tuple[int, int]) -> Array:
    """A table top or sawn planks: wood, but no end grain."""
    heading = rng.uniform(0, np.pi)
    grain = 0.1 * streaks(rng, shape, heading, 90, 3) + 0.12 * streaks(rng, shape, heading, 12, 1)
    return tinted(rng.uniform(90, 220) * np.array([1, 0.8, 0.58]), grain)


def add_decoy(rng: Generator, scene: Scene, like: Cut, texture: Array) -> None:
    """Pastes something that is round but not wood, so that pasting itself is no clue."""
    shape = like.mask.shape
    pixels, mask = cv2.resize(texture, shape[::-1]), like.mask
    if rng.random() < 0.5:  # a plate, wheel or lid
        pixels = tinted(rng.uniform(20, 220) * np.exp(rng.normal(0, 0.3, 3)), 0.04 * fractal(rng, shape, 2))
        centre, radius = (shape[1] // 2, shape[0] // 2), min(shape) // 2 - 1
        mask = cv2.circle(np.zeros_like(mask), centre, radius, 1, -1)
        for share in rng.uniform(0.1, 1, rng.integers(0, 4)):
            colour = (rng.uniform(10, 230) * np.exp(rng.normal(0, 0.1, 3))).tolist()
            cv2.circle(pixels, centre, int(radius * share), colour, int(rng.integers(2, 30)))
    side = len(scene.labels)
    x, y = rng.uniform(0.25, 0.75, 2) * side
    pose = Pose((x, y), side * rng.uniform(0.15, 0.9), rng.uniform(0, 35))
    scene.labels[scene.place(rng, Cut(pixels, mask), pose, bark=0.02 * rng.integers(2))] = 0


def add_ruler(rng: Generator, scene: Scene, centre: complex, width: float) -> None:
    """A chequered scale bar that lies against the face."""
    outward, square = np.exp(2j * np.pi * rng.random()), width * rng.uniform(0.025, 0.05)
    for row, column in np.ndindex(3, 20):
        corner = width * 0.47 + square * (row + 1j * (column - 10) + np.array([0, 1, 1 + 1j, 1j]))
        points = (centre + outward * corner).view(float).reshape(4, 2).astype(np.int32)
        cv2.fillConvexPoly(scene.pixels, points, [235 if (row + column) % 2 else 25] * 3)
        cv2.fillConvexPoly(scene.labels, points, 0)


def add_grass(rng: Generator, scene: Scene, centre: complex, width: float) -> None:
    """Blades in front of the face, which goes on behind them."""
    for _ in range(rng.integers(5, 60)):
        root = centre + width * complex(rng.uniform(-0.5, 0.5), rng.uniform(0.45, 0.6))
        tip = root + width * complex(rng.normal(0, 0.07), -rng.uniform(0.05, 0.3))
        colour = (np.array([90, 130, 55]) * rng.uniform(0.5, 1.5)).tolist()
        cv2.line(scene.pixels, (int(root.real), int(root.imag)), (int(tip.real), int(tip.imag)), colour)


def mark_faces(rng: Generator, scene: Scene) -> None:
    """A stripe, spot or tag on most faces, as a scaler leaves them. The face goes on beneath it."""
    colour = COLOURS[rng.integers(len(COLOURS))] if rng.random() < 0.55 else np.full(3, rng.uniform(200, 255))
    paint, heading = np.zeros(scene.labels.shape, np.uint8), rng.uniform(0, np.pi)
    for number, box in enumerate(ndimage.find_objects(scene.labels), 1):
        if box is None or rng.random() < 0.15:
            continue
        own, shape = np.zeros_like(paint[box]), np.array(paint[box].shape[::-1])
        is_stripe = rng.random() < 0.8
        length, breadth = rng.uniform(
            *(((0.5, 0.03), (1.3, 0.16)) if is_stripe else ((0.15, 0.15), (0.55, 0.5)))
        )
        centre, turn = shape * rng.normal(0.5, 0.06, 2), np.degrees(heading + rng.normal(0, 0.5))
        corners = cv2.boxPoints(
            (centre.tolist(), (length * shape.mean(), breadth * shape.mean()), float(turn))
        )
        cv2.fillConvexPoly(own, np.round(16 * corners).astype(np.int32), 255, cv2.LINE_AA, 4)
        paint[box] |= own * (scene.labels[box] == number)
    flecks = rng.uniform(0.6, 1.1) + rng.uniform(0, 0.25) * smooth(rng, paint.shape, 90)
    opacity = cv2.GaussianBlur(paint / np.float32(255), (0, 0), rng.uniform(0.4, 1.5)) * flecks
    scene.pixels = blend(scene.pixels, colour, np.clip(opacity, 0, 1))


def hide_part(rng: Generator, scene: Scene, other: Array) -> None:
    """Snow, bark or anything else in front of one side of the scene.

    The face is what shows of it, with any snow between its pieces.
    """
    if not scene.labels.any():
        return
    shape, kind = scene.labels.shape, rng.choice(3, p=(0.6, 0.2, 0.2))
    rows, columns = np.indices(shape, np.float32) / shape[0]
    depth = ((columns + 1j * rows) * np.exp(2j * np.pi * rng.random())).real
    depth += rng.uniform(0, 0.25 if kind == 0 else 0.03) * fractal(rng, shape, rng.uniform(4, 9), 2)
    hidden = depth > np.quantile(depth[scene.labels == scene.labels.max()], rng.uniform(0.42, 0.85))
    snow = tinted(rng.uniform(205, 250) * np.array([0.97, 0.98, 1]), 0.03 * smooth(rng, shape, 60))
    bark = shade(soil(rng, shape), rng.uniform(0, 0.35) * smooth(rng, shape, rng.uniform(30, 130)))
    opacity = cv2.GaussianBlur(hidden.astype(np.float32), (0, 0), 0.6)
    scene.pixels = blend(scene.pixels, (snow, bark, other)[kind], opacity)
    spanned = np.zeros(shape, np.uint8)
    if (
        kind == 0
        and (
            shown := cv2.findNonZero(
                cv2.erode(((scene.labels == scene.labels.max()) & ~hidden).astype(np.uint8), np.ones((5, 5)))
            )
        )
        is not None
    ):
        cv2.fillConvexPoly(spanned, cv2.convexHull(shown), 1)
    scene.labels[hidden & (spanned == 0)] = 0


def recolour(rng: Generator, pixels: Array) -> Array:
    """Other cameras and light: exposure, white balance, haze, hard shadows, monochrome."""
    if rng.random() < 0.22:
        shaded = np.clip(rng.uniform(4, 25) * fractal(rng, pixels.shape, 3, 2), 0, 1)
        shadow = (rng.uniform(0, 0.3) - shaded) * rng.uniform(0.2, 2)
        pixels = cv2.convertScaleAbs(shade(pixels.astype(np.float32), shadow))
    saturation = 0 if rng.random() < 0.06 else rng.uniform(0.6, 1.3)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    pixels = cv2.transform(pixels, mixing)
    gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.05, 3) * (saturation > 0))
    haze = rng.uniform(0, 0.5) * (rng.random() < 0.12)
    curve = (np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2)) * gain) * (1 - haze) + 0.6 * haze
    return cv2.LUT(pixels, np.clip(255 * curve, 0, 255).astype(np.uint8)[None])

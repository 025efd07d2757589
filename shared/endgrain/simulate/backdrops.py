"""What lies behind a log. Each function gives (H, W, 3) float32 RGB."""

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.noise import fractal, shade, smooth, streaks, tinted


def forest_floor(rng: Generator, shape: tuple[int, int]) -> Array:
    ground = tinted(np.array([62, 54, 38]) * rng.uniform(0.6, 1.5), 0.3 * fractal(rng, shape, 9))
    picture = cv2.convertScaleAbs(ground)
    side, greenness = max(shape), rng.uniform(0, 1)
    for x, y, length, turn, light, kind in rng.uniform(size=(500, 6)).tolist():
        centre, gain = (int(x * shape[1]), int(y * shape[0])), 0.35 + light
        if kind < greenness:
            tip = (int(centre[0] + (turn - 0.5) * side * 0.08), int(centre[1] - length * side * 0.11))
            cv2.line(picture, centre, tip, (70 * gain, 110 * gain, 45 * gain), 1 + side // 500, cv2.LINE_AA)
        else:
            axes = (1 + int(length * side * 0.02), 1 + int(length * side * 0.009))
            cv2.ellipse(picture, centre, axes, turn * 180, 0, 360, (120 * gain, 88 * gain, 52 * gain), -1)
    return shade(cv2.blur(picture, (3, 3)).astype(np.float32), 0.25 * smooth(rng, shape, 5))


def conveyor(rng: Generator, shape: tuple[int, int]) -> Array:
    steel = rng.uniform(35, 110) * np.exp(rng.normal(0, 0.08, 3))
    wear = 0.14 * streaks(rng, shape, 0, across=90, along=3) + 0.12 * fractal(rng, shape, 4)
    picture = tinted(steel, wear)
    for _ in range(rng.integers(3, 9)):
        corner = rng.uniform(-0.2, 1, 2) * shape[::-1]
        beam = rng.permutation([rng.uniform(0.02, 0.12), rng.uniform(0.4, 1.2)]) * max(shape)
        colour = steel * np.exp(rng.normal(0, 0.5) + rng.normal(0, 0.2, 3))
        cv2.rectangle(
            picture, corner.astype(int).tolist(), (corner + beam).astype(int).tolist(), colour.tolist(), -1
        )
    return shade(cv2.blur(picture, (3, 3)), 0.07 * smooth(rng, shape, 120))


def bench(rng: Generator, shape: tuple[int, int]) -> Array:
    return tinted(rng.uniform(120, 235) * np.exp(rng.normal(0, 0.015, 3)), 0.03 * smooth(rng, shape, 2))

"""How far each pixel's colour is from the plain surface that a leaf lies on."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from endgrain.basics.arrays import Array

SAMPLES = 1500
SHADOW = 0.12
"""The change of brightness, as a share, that counts as one unit of contrast."""
NOISE = 2.0
"""The least change of colour, in 8-bit levels, that counts as one unit."""


def contrast(pixels: Array, seeds: Array) -> Array:
    """(H, W) Mahalanobis distance from a smoothly lit surface, which most of the `seeds` mask shows.

    Brightness counts for little, so that shadows and wood grain stay part of the surface.
    """
    height, width = seeds.shape
    across = np.linspace(-1, 1, width, dtype=np.float32)
    down = np.linspace(-1, 1, height, dtype=np.float32)
    chosen = np.flatnonzero(seeds)
    chosen = chosen[:: max(1, len(chosen) // SAMPLES)]
    x, y = across[chosen % width], down[chosen // width]
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x + y * y], axis=1)
    lighting, whitening = _fit(terms, pixels.reshape(-1, 3)[chosen].astype(np.float32))
    # Each row of the lit surface is a blend of three rows, so one product draws it.
    level, by_x, by_y, by_both, bowl = lighting @ whitening
    x = across[:, None]
    rows = np.stack([level + x * by_x + x * x * bowl, by_y + x * by_both, 0 * x + bowl]).reshape(3, -1)
    surface = (np.stack([np.ones_like(down), down, down * down], axis=1) @ rows).reshape(height, width, 3)
    residuals = cv2.transform(pixels.astype(np.float32, copy=False), whitening.T) - surface
    return cv2.sqrt(cv2.transform(residuals * residuals, np.ones((1, 3)))).reshape(height, width)


def _fit(terms: Array, colours: Array) -> tuple[Array, Array]:
    """Starts from the densest half of the colours, since the rest may be a leaf or a second surface."""
    trials = colours[:: max(1, len(colours) // 24)]
    distances = cdist(trials, colours)
    nearest = distances[np.median(distances, axis=1).argmin()]
    inliers = nearest <= np.median(nearest)
    for _ in range(4):
        own, mean = terms[inliers], colours[inliers].mean(axis=0)
        lighting = np.linalg.solve(own.T @ own + np.eye(5), own.T @ (colours[inliers] - mean))
        lighting[0] += mean
        residuals = colours - terms @ lighting
        scatter = residuals[inliers].T @ residuals[inliers] / len(own)
        spread = scatter + SHADOW**2 * np.outer(mean, mean) + NOISE**2 * np.eye(3)
        whitening = np.linalg.cholesky(np.linalg.inv(spread))
        distance = np.linalg.norm(residuals @ whitening, axis=1)
        inliers = distance <= max(3, np.median(distance))
    return lighting.astype(np.float32), whitening.astype(np.float32)

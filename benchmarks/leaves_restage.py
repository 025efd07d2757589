"""Scanned leaves made to look like phone photos. The product's own cut-out plays no part."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.imaging.decode import decode
from endgrain.simulate.noise import blend

FRAME = (900, 1200)
LENGTHS = (260, 820)


def restaged(scan: Path, rng: Generator) -> bytes:
    """Any rotation, size and place, on card of any colour."""
    pixels = decode(scan.read_bytes()).pixels
    blue = pixels[..., 2].astype(np.float32)
    opacity = np.clip((0.75 * np.percentile(blue, 95) - blue) / 50, 0, 1).astype(np.float32)
    length = rng.uniform(*LENGTHS)
    middle = np.array(pixels.shape[1::-1]) / 2
    placing = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), length / max(pixels.shape))
    room = np.array(FRAME[::-1]) - length
    placing[:, 2] = length / 2 + room * rng.uniform(0.25, 0.75, 2) - placing[:, :2] @ middle
    leaf, opacity = (cv2.warpAffine(layer, placing, FRAME[::-1]) for layer in (pixels, opacity))
    photo = np.full((*FRAME, 3), rng.uniform(20, 250, 3), np.float32)
    photo = blend(photo, leaf, opacity)
    rounded = photo.clip(0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", rounded[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()

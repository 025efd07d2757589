"""A poorer photo of the same leaf, from which the gate learns what a small or soft picture does."""

import zlib

import cv2
import numpy as np

from endgrain.leaves.subject import cut_out

LENGTHS = (200, 520)
MAX_BLUR = 1.0


def retaken(photo: bytes) -> bytes:
    """Mirrored, turned, reduced, blurred and on card of another colour. A photo always gives one copy."""
    cutout = cut_out(photo)
    rng = np.random.default_rng(zlib.crc32(cutout.pixels.tobytes()))
    length = rng.uniform(*LENGTHS)
    side = round(1.3 * length)
    placing = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), length / max(cutout.opacity.shape))
    placing[:, 2] = side / 2 - placing[:, :2] @ cutout.opacity.shape[::-1] / 2
    leaf, opacity = (
        cv2.warpAffine(cv2.flip(layer, 1), placing, (side, side)) for layer in (cutout.pixels, cutout.opacity)
    )
    card = np.full_like(leaf, rng.uniform(70, 250, 3))
    scene = cv2.blendLinear(leaf, card, opacity, 1 - opacity)
    scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.1, MAX_BLUR))
    noise = rng.uniform(0, 2.5) * rng.standard_normal((side, side, 1), np.float32)
    pixels = (scene + noise).clip(0, 255).round().astype(np.uint8)
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 98))])[
        1
    ].tobytes()

"""Whether a cut by colour can be trusted. The limits pass about 97% of leaves on paper and in scans."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.masks import grown

MOST_ON_FRAME = 0.02
MOST_OFF_COLOUR = 0.25
MOST_ROUGHNESS = 0.25
MOST_MOTTLING = 0.13


def is_leaf_on_plain(pixels: Array, mask: Array, with_shadow: Array) -> bool:
    """The object is of one leafy colour, and lies alone on a smooth surface of one colour."""
    logs = cv2.log(pixels[::3, ::3] + 15)
    inside, outside = mask[::3, ::3], ~grown(with_shadow[::3, ::3], 2)
    if not inside.any() or not outside.any():
        return False
    green = logs[..., 1]
    red, blue = logs[..., 0] - green, logs[..., 2] - green
    redness, blueness = np.median(red[inside]), np.median(blue[inside])
    is_green = redness < -0.05 and blueness < -0.1
    is_olive = redness < -0.25 * blueness and blueness < -0.35  # as wood may be, which is pale on dark
    mottling = sum(np.abs(hue[outside] - hue[outside].mean()) for hue in (red, blue))
    return bool(
        (is_green or (is_olive and green[inside].mean() < green[outside].mean()))
        and np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]].mean() < MOST_ON_FRAME
        and np.mean(np.abs(red[inside] - redness) > 0.25) < MOST_OFF_COLOUR
        and np.mean(np.abs(cv2.Laplacian(green, -1))[outside] > MOST_ROUGHNESS) < 0.1
        and np.mean(mottling > MOST_MOTTLING) < 0.15
    )

"""How much detail a portrait has lost to a small or blurred photo."""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.leaves.portrait import Portrait


def softness(portrait: Portrait) -> Array:
    """The logarithms of the outline's width, and of the blade's coarse texture over its finest."""
    opacity, grey = portrait.opacity, portrait.pixels[..., 1].astype(np.float32)
    perimeter = np.hypot(*np.gradient(opacity)).sum()
    blade = cv2.erode(opacity, np.ones((5, 5))) > 0.98
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.6, 1.2))
    above = [(opacity * (1 - opacity)).sum(), np.abs(fine - coarse)[blade].sum()]
    below = [perimeter, np.abs(grey - fine)[blade].sum()]
    return np.asarray(np.log1p(above) - np.log1p(below), np.float32)

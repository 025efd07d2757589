"""Spots faces that line up just as their photos' frames do.

Whatever is fixed to the camera, such as dirt on its window, agrees all over such a pair.
"""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.template import Template

STILL = 0.025
"""Radii that a face may shift in the frame, and count as unmoved. Set by hand, for the fit's error."""


def is_still(first: Template, second: Template, ours: Array, theirs: Array) -> bool:
    """The points are complex patch pixels that correspond, on a circle of half the face's radius."""
    ours, theirs = _in_photo(first, ours), _in_photo(second, theirs)
    scale = np.vdot(ours, theirs).real / np.vdot(ours, ours).real  # the photos may be saved at two sizes
    return bool(np.abs(theirs - scale * ours).mean() < STILL * 2 * theirs.std())


def _in_photo(template: Template, points: Array) -> Array:
    return np.asarray(cv2.transform(np.c_[points.real, points.imag][None], template.to_photo)[0] @ (1, 1j))

"""Guesses at the whole face, where only a part of it may show.

Spots are described as they lie to the face's centre, and half a face gives another centre. Only a match can
tell a part from an oval or a tilted face, so each guess is kept beside the face's own patch.
"""

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.vision.keypoints import FINEST_FROM
from endgrain.vision.patch import RADIUS, SIDE, Patch, pixels_across

ROUND = 0.76
"""The share of its enclosing circle that a face fills. Whole ones give about 0.85, and halves 0.5. A face
that is a quarter hidden gives about 0.75, and barely matches without a guess. Set with the misses of the
tests in docs/accuracy.md in view."""
USUAL_REACH = 0.95
"""A face's mean radius, against that circle's. Set by hand."""
POINTS = 200
"""Along the outline. Set by hand: more propose more circles, but cost time."""
ARCS = (15, 25, 35)
"""Outline points between the three that propose a circle. Set by hand."""
ON_CIRCLE, INSIDE = 0.035, 1.08
"""In radii: how near to a circle a point supports it, and how far out one may lie. Set by hand."""
HELD_SHARE = 0.95
"""The share of the outline that must lie within `INSIDE`. Set by hand, to forgive a lobe."""
LEAST_SUPPORT = 0.2
"""The share of the outline that must follow a circle. Set by hand: less guesses at more, and more wildly."""
LARGEST = 1.9
"""The largest guess, against the enclosing circle's radius. Set by hand, so a straight edge gives none."""
DISTINCT = 0.25
"""Radii by which two guesses must differ. The describers bear less than this. Set by hand."""
MOST = 3
"""Guesses. Set by hand: each adds a set of spots to the index, and lowers the face's scores."""


def completions(patch: Patch) -> list[Array]:
    """Each is 2 x 3, from the patch to the one that the whole face would give. A round face has none."""
    seen = patch.outline.mapped(patch.to_photo)
    middle, reach = cv2.minEnclosingCircle(seen.points.astype(np.float32))
    if seen.area > ROUND * np.pi * reach**2:
        return []
    circles = [(complex(*middle), USUAL_REACH * reach)]  # half a face still spans its circle
    for centre, radius in _along_the_edge(seen.evenly_spaced(POINTS) @ (1, 1j), reach):
        if all(abs(centre - other) + abs(radius - size) > DISTINCT * radius for other, size in circles):
            circles.append((centre, radius))
    to_patches = (
        RADIUS / radius * (patch.to_photo - [(0, 0, centre.real), (0, 0, centre.imag)])
        for centre, radius in circles[: MOST if pixels_across(patch.to_photo) >= FINEST_FROM else 1]
    )
    return [each + np.array([0, 0, SIDE / 2]) for each in to_patches]


def _along_the_edge(points: Array, reach: float) -> list[tuple[complex, float]]:
    """The circles that hold the outline and follow much of it, best first."""
    first, second, third = (np.concatenate([np.roll(points, k * arc)[::2] for arc in ARCS]) for k in range(3))
    ratio = (third - first) / (second - first)
    centres = first + (second - first) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag + 1e-9)
    radii = np.abs(first - centres)
    distances = np.abs(points - centres[:, None]) / radii[:, None]
    support = (np.abs(distances - 1) * radii[:, None] < ON_CIRCLE * reach).mean(axis=1)
    is_possible = (np.quantile(distances, HELD_SHARE, axis=1) < INSIDE) & (radii < LARGEST * reach)
    best = np.argsort(-support, kind="stable")
    return [(centres[n], radii[n]) for n in best if is_possible[n] and support[n] > LEAST_SUPPORT]

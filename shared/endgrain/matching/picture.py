"""Shows a comparison to a person: both faces, lined up, and where they agree."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Evidence
from endgrain.basics.text import printable
from endgrain.matching.alignment import TO_PATCH
from endgrain.matching.calibration import SHIPPED
from endgrain.matching.compare import Comparison
from endgrain.matching.rings import STRONGEST_CELL as STRONGEST_RING_CELL
from endgrain.matching.surface import STRONGEST_CELL
from endgrain.vision.patch import RADIUS, SIDE, Patch
from endgrain.vision.rings import REACH, SPOKES, STEPS, to_patch
from endgrain.vision.template import BASES, Template

CAPTION = 44
GREEN = (0, 230, 120)
UNALIGNED: tuple[Array, Array, Array] = np.eye(3), np.zeros(0, complex), np.zeros(0)


def evidence_picture(
    patches: tuple[bytes, bytes], templates: tuple[bytes, bytes], evidence: Evidence, names: tuple[str, str]
) -> Image.Image:
    """Both faces, one turned onto the other, and then their blend with a dot for each cell's agreement."""
    order, (homography, places, shares) = (0, 1), UNALIGNED
    if evidence.basis in BASES:
        comparison = Comparison(Template.from_bytes(templates[0]), Template.from_bytes(templates[1]), SHIPPED)
        comparison.score(evidence.basis)
        order = (1, 0) if comparison.swapped else order
        homography, places, shares = _alignment(comparison)
    fixed, moving = (Patch.from_bytes(patches[side]).pixels for side in order)
    moved = cv2.warpPerspective(
        moving, homography, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    overlay = cv2.addWeighted(fixed, 0.4, moved, 0.4, 0)
    for place, share in zip(places, np.clip(shares, 0, 1), strict=True):
        cv2.circle(overlay, (int(place.real), int(place.imag)), int(1 + 13 * share), GREEN, -1, cv2.LINE_AA)
    panels = dict(zip(order, (fixed, moved), strict=True))
    picture = Image.fromarray(
        np.pad(np.hstack([panels[0], panels[1], overlay]), ((CAPTION, 0), (0, 0), (0, 0)))
    )
    summary = f"score {evidence.score:.1f} by {evidence.basis}, as {evidence.relation.replace('_', ' ')}"
    for panel, caption in enumerate((*names, summary)):
        where, font = (panel * SIDE + 12, 8), ImageFont.load_default(24)
        ImageDraw.Draw(picture).text(where, printable(caption)[-55:], "white", font)
    return picture


def _alignment(comparison: Comparison) -> tuple[Array, Array, Array]:
    """A homography between the patches, the cells' places in the first, and their agreement from 0 to 1."""
    first, second = comparison.first, comparison.second
    if surface := comparison.surface:
        homography = TO_PATCH @ surface.homography @ np.linalg.inv(TO_PATCH)
        places = surface.places * RADIUS + SIDE / 2 * (1 + 1j)
        return homography, places, surface.cells / STRONGEST_CELL
    if rings := comparison.rings:
        some = np.s_[::4, STEPS // 5 : -STEPS // 8 : 8]
        spokes, steps = (grid[some] for grid in rings.warp.sources())
        ours = to_patch(first.pith, *(grid[some] for grid in np.indices((SPOKES, STEPS))))
        theirs = to_patch(second.pith, -spokes if rings.mirrored else spokes, steps)
        source, target = (points.view(np.float32).reshape(-1, 2) for points in (ours, theirs))
        homography, _ = cv2.findHomography(source, target)
        spokes, steps = np.angle(rings.places) * SPOKES / (2 * np.pi), np.abs(rings.places) * STEPS / REACH
        return homography, to_patch(first.pith, spokes, steps), rings.cells / STRONGEST_RING_CELL
    return UNALIGNED

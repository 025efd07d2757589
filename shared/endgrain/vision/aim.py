"""Which face a photo is aimed at. `console/capture/gates.js` chooses in the same way."""

from collections.abc import Sequence

import numpy as np

from endgrain.basics.domain import OFF_CENTRE, QualityProblem
from endgrain.vision.outline import Outline

CLOSE_UP = 0.25
"""Someone may have aimed at a face that spans this share of its photo. A smaller one is part of a view."""
MOST_OFF_CENTRE = 0.8
"""In a face's widths. A log that touches the one in the middle lies about 1 from it."""


def aimed_at(largest_first: Sequence[Outline], size: tuple[int, int]) -> int:
    """The place of the close-up that is nearest to the middle, or else of the largest face."""
    close_ups = [place for place, face in enumerate(largest_first) if _is_close_up(face, size)]
    return min(close_ups, key=lambda place: _off_centre(largest_first[place], size), default=0)


def aim_problems(face: Outline, size: tuple[int, int]) -> list[QualityProblem]:
    """The log that was meant may lie beside this one, and be too blurred to find."""
    if not _is_close_up(face, size) or (offset := _off_centre(face, size)) <= MOST_OFF_CENTRE:
        return []
    advice = "put the face in the middle of the picture"
    return [QualityProblem(OFF_CENTRE, round(offset, 2), MOST_OFF_CENTRE, advice, blocking=False)]


def _is_close_up(face: Outline, size: tuple[int, int]) -> bool:
    return bool(face.diameter >= CLOSE_UP * np.sqrt(np.prod(size)))


def _off_centre(face: Outline, size: tuple[int, int]) -> float:
    return float(np.linalg.norm(face.centre - np.divide(size, 2)) / face.diameter)

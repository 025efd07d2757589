"""Which face a photo is aimed at. `console/capture/gates.js` chooses in the same way."""

from collections.abc import Sequence

import numpy as np

from endgrain.basics.domain import OFF_CENTRE, SMALLEST_PILE, QualityProblem
from endgrain.vision.outline import Outline

CLOSE_UP = 0.25
"""Among many faces, someone may have aimed at one that spans this share of the photo. Set by hand."""
LEAST_SHARE = 1 / 3
"""Of the largest face's width. A narrower one is in the background. Set by hand."""
MOST_OFF_CENTRE = 0.65
"""In a face's widths, so that the photo's middle lies clearly outside it. Set by hand."""
USUAL_AIM = 0.2
"""Anyone may miss the middle by this share of the photo, however small the face is. Set by hand."""


def aim_of(largest_first: Sequence[Outline], size: tuple[int, int]) -> tuple[int, list[QualityProblem]]:
    """The place of the face nearest to the middle, and whether the log that was meant may lie beside it.

    Nobody aims at one face of a pile, so there it is the largest.
    """
    widest, side = largest_first[0].diameter, np.sqrt(np.prod(size))
    if len(largest_first) >= SMALLEST_PILE and widest < CLOSE_UP * side:
        return 0, []
    near = [face for face in largest_first if face.diameter >= LEAST_SHARE * widest]
    distances = [float(np.linalg.norm(face.centre - np.divide(size, 2))) for face in near]
    offset, place = min((distances[place] / face.diameter, place) for place, face in enumerate(near))
    if offset <= MOST_OFF_CENTRE or distances[place] <= USUAL_AIM * side:
        return place, []
    advice = "put the face in the middle of the picture"
    return place, [QualityProblem(OFF_CENTRE, round(offset, 2), MOST_OFF_CENTRE, advice, blocking=False)]

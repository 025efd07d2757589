"""From a photo to its faces."""

from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import QualityProblem, Stage
from endgrain.imaging.decode import FIRST_SIDE, Picture, UnreadablePhoto, decode
from endgrain.vision.aim import aim_of
from endgrain.vision.outline import Outline
from endgrain.vision.patch import RADIUS, Patch
from endgrain.vision.process import for_each_face
from endgrain.vision.quality import SMALLEST_WIDTH, exposure_of, exposure_problems, framing_problems
from endgrain.vision.segmenter.search import SHIPPED_SEGMENTER

SUBJECT_RATIO = 2
"""A face is a subject of its photo unless the largest has so many times its area. Set by hand."""
MOST_FACES = 2000
"""That are wide enough to identify. A truck's load has a few hundred."""
POLYGON_SHARE, POLYGON_PIXELS = 0.002, 0.2
"""A polygon strays from its outline by up to this share of the width, plus these pixels. Set by hand, as
exactness against the number of corners."""


class Segmenter(Protocol):
    def outlines(self, pixels: Array, stage: Stage, worth_a_close_up: float) -> list[Outline]:
        """Largest first. Faces narrower than `worth_a_close_up` pixels will only be counted."""


@dataclass(frozen=True)
class Face:
    polygon: list[list[int]]
    """In pixels of the upright photo."""
    confidence: float
    problems: tuple[QualityProblem, ...]
    patch: bytes | None
    """A JPEG of the squared-up face. None when a blocking problem makes the face unusable."""
    clarity: float = 0
    """How much detail it shows. It ranks the views of one end."""


def find_faces(
    data: bytes,
    segmenter: Segmenter = SHIPPED_SEGMENTER,
    stage: Stage = Stage.FOREST,
    first: Picture | None = None,
) -> list[Face]:
    """Every face in a photo file: the one that it is aimed at, and then by size. Raises `UnreadablePhoto`.

    `first` is the file at `FIRST_SIDE`, for a caller that has decoded it already.
    """
    picture = first or decode(data, FIRST_SIDE)
    reduction = max(picture.size) / max(picture.pixels.shape[:2])
    outlines = [
        face.scaled(np.array(reduction))
        for face in segmenter.outlines(picture.pixels, stage, SMALLEST_WIDTH / reduction)
    ]
    widths = [face.diameter for face in outlines if face.widths[0] >= SMALLEST_WIDTH]
    if len(widths) > MOST_FACES:
        raise UnreadablePhoto(f"it shows over {MOST_FACES:,} log ends; photograph the pile in parts")
    if widths and reduction > 1 and min(widths) / reduction < 2 * RADIUS:
        picture = decode(data, int(max(picture.size) * min(1, 2 * RADIUS / min(widths))))
    found = for_each_face(
        lambda each: _face(picture, each, each.area > outlines[0].area / SUBJECT_RATIO), outlines
    )
    if not found:
        return []
    place, problems = aim_of(outlines, picture.size)
    aimed_at = found.pop(place)
    return [replace(aimed_at, problems=(*aimed_at.problems, *problems)), *found]


def _face(picture: Picture, outline: Outline, subject: bool) -> Face:
    problems, patch, clarity = framing_problems(outline, picture.size, subject), None, 0.0
    if not any(problem.blocking for problem in problems):
        patch = Patch.cut(picture.pixels, outline, picture.size)
        exposure = exposure_of(patch)
        problems, clarity = problems + exposure_problems(exposure), exposure.clarity
    tolerance = POLYGON_SHARE * outline.diameter + POLYGON_PIXELS
    corners = cv2.approxPolyDP(outline.points.astype(np.float32), tolerance, closed=True)
    return Face(
        polygon=np.clip(corners[:, 0].round(), 0, picture.size).astype(int).tolist(),
        confidence=round(outline.confidence, 3),
        problems=tuple(problems),
        patch=None if patch is None or any(problem.blocking for problem in problems) else patch.to_bytes(),
        clarity=round(clarity, 1),
    )


def largest_patch(
    data: bytes, segmenter: Segmenter = SHIPPED_SEGMENTER, stage: Stage = Stage.FOREST
) -> bytes:
    """Of the first face, in a photo of one log. Raises `UnreadablePhoto` if it shows no usable face."""
    faces = find_faces(data, segmenter, stage)
    if not faces:
        raise UnreadablePhoto("no log face was found")
    if faces[0].patch is None:
        raise UnreadablePhoto("; ".join(str(problem) for problem in faces[0].problems if problem.blocking))
    return faces[0].patch

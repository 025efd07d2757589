"""What is told of a face wherever it is shown."""

import math
from itertools import pairwise
from typing import Any, Protocol, TypedDict

from sqlalchemy import select

from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.db.custody_tables import log_cards
from endgrain.db.rows import Claimed
from endgrain.db.tables import decisions, faces, photos


class FaceFacts(TypedDict):
    log: str | None
    verdict: str
    score: float | None
    polygon: list[list[int]]
    reason: str | None
    problems: list[dict[str, Any]]
    diameter_mm: int | None
    origin_grade: str


_its_photo = photos.alias("its_photo")
FACE_COLUMNS = (
    decisions.c.log,
    decisions.c.verdict,
    decisions.c.score,
    faces.c.polygon,
    decisions.c.reason,
    *faces.c["problems", "diameter_mm", "scaled_by"],
    select(_its_photo.c.millimetres_per_pixel).where(_its_photo.c.id == faces.c.photo_id).label("scale"),
    select(log_cards.c.terms).where(log_cards.c.log == decisions.c.log).label("terms"),
)


class FaceRow(Claimed, Protocol):
    """A face with its current decision, and its photo's claims."""

    face: int
    photo_id: int
    number: int | None
    own_log: str
    patch_sha256: str | None
    spare_of: int | None
    line_log_id: int | None
    polygon: list[list[int]]
    problems: list[dict[str, Any]]
    diameter_mm: int | None
    scaled_by: str | None
    scale: float | None
    log: str | None
    terms: list[str] | None
    verdict: str
    score: float | None
    reason: str | None
    partner_face_id: int | None


def face_facts(row: FaceRow) -> FaceFacts:
    return FaceFacts(
        log=row.log,
        verdict=row.verdict,
        score=None if row.score is None else round(row.score, 2),
        polygon=row.polygon,
        reason=row.reason,
        problems=row.problems,
        diameter_mm=diameter_of(row),
        origin_grade=min(Term.GRADE.values(row.terms or ()), default=OriginGrade.NONE.value),
    )


def diameter_of(row: FaceRow) -> int | None:
    """Of the circle with the face's area. A face that was not measured may still have its camera's scale."""
    if any(problem["gate"] == "cut_off" for problem in row.problems):
        return None
    if row.scaled_by or row.scale is None:
        measured: int | None = row.diameter_mm
        return measured
    area = abs(sum(x * v - y * u for (x, y), (u, v) in pairwise([*row.polygon, row.polygon[0]]))) / 2
    return round(2 * math.sqrt(area / math.pi) * float(row.scale))

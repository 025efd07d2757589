"""Each photo's current result, in the form that `--json` prints."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, TypedDict, cast

from sqlalchemy import Connection, func, select

from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.decisions import decided_faces
from endgrain.db.database import AnyRow, among
from endgrain.db.records import log_cards
from endgrain.db.tables import decisions, faces, photos
from endgrain.db.visibility import own_photos
from endgrain.domain import PhotoStatus

PAGE = 500


class FaceResult(TypedDict):
    log: str | None
    verdict: str
    score: float | None
    polygon: list[list[int]]
    reason: str | None
    problems: list[dict[str, Any]]
    diameter_mm: int | None
    origin_grade: str


class PhotoResult(TypedDict):
    id: int
    photo: str
    stage: str
    status: str
    reason: str | None
    suspect: bool
    withdrawn: bool
    erased: bool
    organisation: str
    sender: str | None
    site: str | None
    delivery: str | None
    tag: str | None
    camera: str | None
    faces: list[FaceResult]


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


def face_result(row: AnyRow) -> FaceResult:
    """From a row that has the `FACE_COLUMNS`."""
    return FaceResult(
        log=row.log,
        verdict=row.verdict,
        score=None if row.score is None else round(row.score, 2),
        polygon=row.polygon,
        reason=row.reason,
        problems=row.problems,
        diameter_mm=_diameter(row),
        origin_grade=min(Term.GRADE.values(row.terms or ()), default=OriginGrade.NONE.value),
    )


def _diameter(row: AnyRow) -> int | None:
    """Of the circle with the face's area. A face that was not measured may still have its camera's scale."""
    if any(problem["gate"] == "cut_off" for problem in row.problems):
        return None
    if row.scaled_by or row.scale is None:
        measured: int | None = row.diameter_mm
        return measured
    area = abs(sum(x * v - y * u for (x, y), (u, v) in pairwise([*row.polygon, row.polygon[0]]))) / 2
    return round(2 * math.sqrt(area / math.pi) * float(row.scale))


def photo_results(connection: Connection, photo_ids: Sequence[int] | None = None) -> Iterator[PhotoResult]:
    """These photos' results, or every photo's, in the order of arrival."""
    query = select(photos).order_by(photos.c.id).execution_options(yield_per=PAGE)
    if photo_ids is not None:
        query = query.where(among(photos.c.id, photo_ids))
    for page in connection.execute(query).partitions():
        found = _faces_by_photo(connection, {photo.duplicate_of or photo.id for photo in page})
        for photo in page:
            yield PhotoResult(
                id=photo.id,
                photo=photo.name,
                stage=photo.stage,
                status=photo.status,
                reason=reason_of(photo),
                suspect=photo.suspect_of is not None,
                withdrawn=photo.is_withdrawn,
                erased=photo.erased_sha256 is not None,
                organisation=photo.organisation,
                sender=photo.sender,
                site=photo.site,
                delivery=photo.delivery,
                tag=photo.tag,
                camera=photo.camera,
                faces=[] if photo.is_withdrawn else found[photo.duplicate_of or photo.id],
            )


def reason_of(photo: AnyRow) -> str | None:
    return f"withdrawn: {photo.correction}" if photo.is_withdrawn else cast(str | None, photo.reason)


def _faces_by_photo(connection: Connection, photo_ids: set[int]) -> dict[int, list[FaceResult]]:
    found = defaultdict(list)
    for row in connection.execute(
        select(faces.c.photo_id, *FACE_COLUMNS)
        .select_from(decided_faces.join(photos))
        .where(
            among(photos.c.id, photo_ids), photos.c.status == PhotoStatus.DONE, faces.c.number.is_not(None)
        )
        .order_by(faces.c.number)
    ):
        found[row.photo_id].append(face_result(row))
    return found


def status_counts(connection: Connection) -> dict[str, int]:
    rows = connection.execute(
        select(photos.c.status, func.count()).where(own_photos(connection)).group_by(photos.c.status)
    )
    counts = {status.value: 0 for status in PhotoStatus} | dict(rows.all())
    return {"received": sum(counts.values()), **counts}

"""Which of a frame's faces is the log on the line."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from shapely import Point, Polygon
from sqlalchemy import ColumnElement, Connection, select

from endgrain.basics.domain import PhotoStatus
from endgrain.db.database import among
from endgrain.db.tables import ORIGINAL_ID, current_decisions, decisions, faces, photos

BACKGROUND_SHARE = 0.25
"""A face with less than this share of a whole one's area is half as wide, and may lie behind. Set by hand."""

Region = Sequence[float]
"""Left, top, right and bottom. Like every place here, they are shares of the upright frame."""


class Miss(StrEnum):
    NO_LOG = "no_log"
    SEVERAL_LOGS = "several_logs"
    OUTSIDE_REGION = "outside_region"
    UNUSABLE = "unusable"
    NOT_READ = "not_read"
    ALREADY_NUMBERED = "already_numbered"


@dataclass(frozen=True)
class FrameFace:
    id: int
    log: str | None
    """None when it is unusable."""
    outline: Polygon
    is_cut_off: bool
    is_sliver: bool
    """It is cut off, and another face is far larger."""

    @cached_property
    def centre(self) -> Point:
        return self.outline.centroid


@dataclass(frozen=True)
class Frame:
    photo_id: int
    is_pending: bool
    faces: Sequence[FrameFace] | None
    """None if it is pending, or could not be read."""

    def face_at(self, centre: Sequence[float]) -> FrameFace | Miss:
        if self.faces is None:
            return Miss.NOT_READ
        there = [face for face in self.faces if face.outline.contains(Point(centre))]
        return there[0] if len(there) == 1 else Miss.SEVERAL_LOGS if there else Miss.NO_LOG

    def subject(self, region: Region | None = None) -> FrameFace | Miss:
        """The one face that the frame is of, usable or not."""
        if self.faces is None:
            return Miss.NOT_READ
        if not self.faces:
            return Miss.NO_LOG
        inside = [
            face for face in self.faces if region is None or holds(region, face.centre.x, face.centre.y)
        ]
        if not inside:
            return Miss.OUTSIDE_REGION
        left, top, right, bottom = region or (0, 0, 1, 1)
        middle = Point((left + right) / 2, (top + bottom) / 2)
        largest = max(inside, key=lambda face: face.outline.area)

        def is_rival(face: FrameFace) -> bool:
            is_small = not largest.is_cut_off and face.outline.area < BACKGROUND_SHARE * largest.outline.area
            # A thin log in the middle must not be passed over for a thick one beside it.
            is_nearer = face.outline.distance(middle) < largest.outline.distance(middle)
            return face is not largest and (is_nearer or not (face.is_sliver or is_small))

        return Miss.SEVERAL_LOGS if any(map(is_rival, inside)) else largest


def holds(region: Region, x: float, y: float) -> bool:
    left, top, right, bottom = region
    return left <= x <= right and top <= y <= bottom


def frames_numbered(connection: Connection, photo_ids: Collection[int]) -> dict[int, Frame]:
    """A duplicate has the state and the faces of the photo that it repeats."""
    first = photos.alias("first")
    is_read: ColumnElement[bool] = (first.c.status == PhotoStatus.DONE) & ~photos.c.is_withdrawn
    # One statement, so that a status and its faces are of one moment.
    query = (
        select(photos.c.id, photos.c.size, first.c.status, is_read.label("is_read"))
        .add_columns(faces.c.id.label("face"), *faces.c["polygon", "problems"], decisions.c.log)
        .join_from(photos, first, first.c.id == ORIGINAL_ID)
        .outerjoin(faces, (faces.c.photo_id == first.c.id) & faces.c.number.is_not(None))
        .outerjoin(current_decisions, current_decisions.c.face_id == faces.c.id)
        .outerjoin(decisions, decisions.c.id == current_decisions.c.decision_id)
        .where(among(photos.c.id, photo_ids))
    )
    frames, found = {}, dict[int, list[FrameFace]]()
    for row in connection.execute(query):
        own = found.setdefault(row.id, []) if row.is_read and row.size else None
        frames[row.id] = Frame(row.id, row.status == PhotoStatus.PENDING, own)
        if own is not None and row.face is not None:
            outline = Polygon([(x / row.size[0], y / row.size[1]) for x, y in row.polygon])
            cuts = [problem["blocking"] for problem in row.problems if problem["gate"] == "cut_off"]
            own.append(FrameFace(row.face, row.log, outline, bool(cuts), any(cuts)))
    return frames

"""What the kept frames of a passage show, and the one result that stands for them all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, select

from endgrain.custody.line.faces import Frame, FrameFace, Miss, Region, frames_numbered
from endgrain.db.database import among
from endgrain.db.passage_tables import passage_frames, passages
from endgrain.db.tables import photos


class View(NamedTuple):
    frame: Frame
    face: FrameFace | Miss
    """The passing log's."""

    @property
    def log(self) -> str | None:
        return None if isinstance(self.face, Miss) else self.face.log


@dataclass(frozen=True)
class Viewed:
    views: Sequence[View]
    """Usable ones first, then those with a face, and otherwise by merit."""
    may_be_empty: bool = False

    @property
    def is_pending(self) -> bool:
        return any(view.frame.is_pending for view in self.views)

    @property
    def logs(self) -> set[str]:
        return {view.log for view in self.views if view.log}

    @property
    def is_faceless(self) -> bool:
        return bool(self.views) and all(view.face is Miss.NO_LOG for view in self.views)

    @property
    def is_empty_scene(self) -> bool:
        return self.may_be_empty and self.is_faceless


@dataclass(frozen=True)
class Subject:
    """What gets one notice, and one card on the line display: a passing log, or else a photo."""

    key: str
    photo_id: int
    """A passage's best frame."""
    passage: str | None = None
    face: int | None = None
    """The passing log's, if one face can be named."""
    is_pending: bool = False


def views_of(
    connection: Connection, keys: Collection[UUID], region: Region | None = None
) -> dict[UUID, Viewed]:
    """Of the frames that are stored. `region` decides in a frame in which no log was followed."""
    rows = connection.execute(
        select(passage_frames, photos.c.id)
        .join_from(passage_frames, photos, photos.c.receipt == passage_frames.c.receipt)
        .where(passage_frames.c.passage.in_(keys))
        .order_by(passage_frames.c.merit.desc(), photos.c.id)
    ).all()
    frames, found = frames_numbered(connection, {row.id for row in rows}), {}
    for key in keys:
        own = [(row, frames[row.id]) for row in rows if row.passage == key and row.id in frames]
        views = [
            View(frame, frame.face_at(row.centre) if row.centre else frame.subject(region))
            for row, frame in own
        ]
        views.sort(key=lambda view: (view.log is None, isinstance(view.face, Miss)))
        found[key] = Viewed(views, all(row.may_be_empty for row, _ in own))
    return found


def subjects_of(connection: Connection, photo_ids: Sequence[int]) -> list[Subject]:
    """In the order of the photos. The empty scene has none.

    A log may have two passages, as when it stood in the first frame. The earlier then stands for both.
    """
    rows = connection.execute(
        select(photos.c.id, *passages.c["key", "name", "follows"])
        .join_from(photos, passage_frames, photos.c.receipt == passage_frames.c.receipt)
        .join(passages)
        .where(among(photos.c.id, photo_ids), passages.c.name.is_not(None))
        .order_by(passages.c.seen_from.desc().nulls_last(), passages.c.key)
    ).all()
    viewed = views_of(connection, {key for row in rows for key in (row.key, *row.follows)}) if rows else {}
    named = select(photos.c.id, photos.c.passage).where(among(photos.c.id, photo_ids))
    names = {row.id: row.passage for row in connection.execute(named)}
    subjects = []
    for photo_id in photo_ids:
        own = [row for row in rows if row.id == photo_id]
        if not own:
            subjects.append(Subject(str(photo_id), photo_id, names[photo_id]))
        for row in own:
            its, earlier = viewed[row.key], [viewed[key] for key in row.follows]
            if not its.views or its.is_empty_scene or any(its.logs & each.logs for each in earlier):
                continue
            frame, face = its.views[0]
            is_pending = any(each.is_pending for each in (its, *earlier))
            face_id = None if isinstance(face, Miss) else face.id
            subjects.append(Subject(str(row.key), frame.photo_id, row.name, face_id, is_pending))
    return list(dict.fromkeys(subjects))

"""Which face shows the log that a scanner means."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from endgrain.basics.domain import PhotoStatus
from endgrain.db.tables import faces, photos


class Miss(StrEnum):
    NO_LOG = "no_log"
    SEVERAL_LOGS = "several_logs"
    OUTSIDE_REGION = "outside_region"
    UNUSABLE = "unusable"
    NOT_READ = "not_read"
    ALREADY_NUMBERED = "already_numbered"


@dataclass(frozen=True)
class Found:
    faces: tuple[int, ...] = ()
    """Views of one end, the best first."""
    miss: Miss | None = None
    """Why there are none."""


def log_in_photo(connection: Connection, camera: str, photo_id: int) -> Found | None:
    """None until the photo has its result."""
    photo = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
    photo = connection.execute(select(photos).where(photos.c.id == (photo.duplicate_of or photo.id))).one()
    if photo.status != PhotoStatus.DONE:
        return None if photo.status == PhotoStatus.PENDING else Found(miss=Miss.NOT_READ)
    own = connection.execute(
        select(faces).where(faces.c.photo_id == photo.id, faces.c.number.is_not(None))
    ).all()
    usable = [face.id for face in own if face.matchable]
    if len(usable) == 1:
        return Found((usable[0],))
    return Found(miss=Miss.SEVERAL_LOGS if usable else Miss.UNUSABLE if own else Miss.NO_LOG)


def passing_log(connection: Connection, camera: str, at: datetime) -> Found | None:
    """The log that a stream or a folder showed at that time. None until that is known for good."""
    raise NotImplementedError

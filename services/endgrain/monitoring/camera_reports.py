"""Each camera's state, latest frame and share of usable frames."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, select

from endgrain.basics.domain import PhotoStatus, Stage
from endgrain.basics.text import _
from endgrain.custody.common.problems import NotFound
from endgrain.db.camera_tables import camera_owner, camera_snapshots
from endgrain.db.database import AnyRow
from endgrain.db.tables import cameras, faces, photos
from endgrain.ingest.camera_file import Profile, Source
from endgrain.ingest.regions import Region
from endgrain.ingest.snapshots import SNAPSHOT_SIDE
from endgrain.monitoring.overview import camera_states

RECENT_PHOTOS = 200
STREAM_QUIET_SECONDS = 30
"""A stream that is read gives frames or a problem before then."""
_OWN_SNAPSHOT = (
    camera_snapshots.c.jpeg.is_not(None)
    & (camera_snapshots.c.camera == cameras.c.name)
    & (camera_snapshots.c.organisation == camera_owner)
)


class CameraState(StrEnum):
    WORKING = "working"
    WAITING = "waiting"
    SILENT = "silent"
    FAULTY = "faulty"
    SWITCHED_OFF = "switched_off"


class RecentFrames(BaseModel):
    """Of the camera's latest 200 photos, those that were read or refused."""

    frames: int
    usable: int = Field(description="Those with a log end that can be matched")
    share: float
    since: datetime


class LatestFrame(BaseModel):
    url: str = Field(description="Of a small JPEG")
    at: datetime


class CameraReport(BaseModel):
    name: str
    organisation: str
    stage: Stage
    site: str
    source: Source | None = Field(description="Null if it takes uploads only")
    enabled: bool
    state: CameraState
    advice: str | None = Field(description="What is wrong, and what to do")
    last_frame: datetime | None
    quiet_seconds: int
    picture: LatestFrame | None
    recent: RecentFrames | None
    region: Region | None


def camera_reports(connection: Connection) -> list[CameraReport]:
    stored = select(cameras, camera_snapshots.c.seen_at).outerjoin(camera_snapshots, _OWN_SNAPSHOT)
    rows = {row.name: row for row in connection.execute(stored)}
    return [_report(connection, rows[status["name"]], status) for status in camera_states(connection)]


def snapshot_of(connection: Connection, camera: str) -> bytes:
    jpeg = connection.scalar(select(camera_snapshots.c.jpeg).where(_OWN_SNAPSHOT, cameras.c.name == camera))
    if jpeg is None:
        raise NotFound(f"There is no snapshot of a camera named {camera}.")
    return bytes(jpeg)


def _report(connection: Connection, camera: AnyRow, status: Mapping[str, Any]) -> CameraReport:
    profile = Profile.model_validate(camera.profile)
    latest = _latest_photos(connection, camera.name, profile.organisation)
    state, advice = _state(profile, status)
    return CameraReport(
        **profile.model_dump(include={"organisation", "stage", "site", "source", "enabled"}),
        name=camera.name,
        state=state,
        advice=advice,
        last_frame=camera.last_frame_at,
        quiet_seconds=status["quiet_seconds"],
        picture=_latest_frame(camera, latest),
        recent=_recent_frames(latest),
        region=camera.region and Region.of(camera.region),
    )


def _state(profile: Profile, status: Mapping[str, Any]) -> tuple[CameraState, str | None]:
    if status["problem"]:
        return CameraState.FAULTY, status["problem"]
    if not profile.enabled:
        return CameraState.SWITCHED_OFF, _("To switch it on, set enabled = true for it in cameras.toml.")
    if status["silent"]:
        return CameraState.SILENT, _advice_on_quiet(profile.source)
    is_overdue = profile.source is Source.STREAM and status["quiet_seconds"] > STREAM_QUIET_SECONDS
    if status["last_frame"] is None or is_overdue:
        return CameraState.WAITING, _advice_on_quiet(profile.source)
    return CameraState.WORKING, None


def _advice_on_quiet(source: Source | None) -> str:
    match source:
        case None:
            return _("Nothing is being uploaded. If the line runs, check the sender and its token.")
        case Source.FOLDER | Source.BUCKET:
            return _("No new file is coming. If the line runs, check where the camera saves its pictures.")
        case Source.VIDEO:
            return _("A video is read once. When its photos are in, take the camera out of cameras.toml.")
        case Source.STREAM:
            return _("No frame is coming. If that lasts, run endgrain doctor on the server.")


def _latest_photos(connection: Connection, camera: str, organisation: str) -> Sequence[AnyRow]:
    """Newest first. An index gives them in this order, however many there are."""
    is_usable = exists().where(faces.c.photo_id == photos.c.id, faces.c.matchable)
    return connection.execute(
        select(*photos.c["id", "status", "sha256", "received_at"], is_usable.label("is_usable"))
        .where(photos.c.camera == camera, photos.c.organisation == organisation)
        .order_by(photos.c.received_at.desc())
        .limit(RECENT_PHOTOS)
    ).all()


def _latest_frame(camera: AnyRow, latest: Sequence[AnyRow]) -> LatestFrame | None:
    """A photo is drawn from its original when it is asked for, so there is no copy to make or to erase."""
    unreadable = (PhotoStatus.REJECTED, PhotoStatus.FAILED)
    frames = [
        LatestFrame(url=f"/api/photos/{photo.id}/picture?side={SNAPSHOT_SIDE}", at=photo.received_at)
        for photo in latest
        if photo.sha256 and photo.status not in unreadable
    ]
    if camera.seen_at is not None:
        query = urlencode({"camera": camera.name, "version": int(camera.seen_at.timestamp())})
        frames.append(LatestFrame(url=f"/api/cameras/snapshot?{query}", at=camera.seen_at))
    return max(frames, key=lambda frame: frame.at, default=None)


def _recent_frames(latest: Sequence[AnyRow]) -> RecentFrames | None:
    judged = [photo for photo in latest if photo.status in (PhotoStatus.DONE, PhotoStatus.REJECTED)]
    if not judged:
        return None
    usable = sum(photo.is_usable for photo in judged)
    return RecentFrames(
        frames=len(judged), usable=usable, share=usable / len(judged), since=judged[-1].received_at
    )

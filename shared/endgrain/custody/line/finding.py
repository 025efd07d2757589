"""Which face shows the log that a scanner means. Naming its neighbour is worse than naming none."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, exists, func, select

from endgrain.basics.clocks import TOLERANCE_SECONDS
from endgrain.basics.domain import HOST
from endgrain.custody.line.faces import Miss, Region, frames_numbered, holds
from endgrain.custody.line.passages import View, Viewed, views_of
from endgrain.db.database import AnyRow
from endgrain.db.passage_tables import camera_progress, passage_frames, passages
from endgrain.db.tables import cameras, photos

__all__ = ["Found", "Miss", "log_in_photo", "passing_log"]

STORING = timedelta(seconds=0.5)
"""The time that an uploaded frame is given from its arrival to its commit."""
FIXED_SHARE = 0.1
"""A thing whose centre has kept within this share of the frame has not passed."""
CROSSING_STEPS = 20

Path = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Found:
    faces: tuple[int, ...] = ()
    """Views of one end, the best first."""
    miss: Miss | None = None
    """Why there are none."""


def log_in_photo(connection: Connection, camera: str, photo_id: int) -> Found | None:
    """None until the photo has its result."""
    region = connection.scalar(select(cameras.c.region).where(cameras.c.name == camera))
    return _one_log(_alone(connection, [photo_id], region))


def passing_log(connection: Connection, camera: str, at: datetime) -> Found | None:
    """The log that a camera showed at that time, which has a zone. None until that is known for good."""
    state = connection.execute(
        select(*cameras.c["profile", "region"], camera_progress, func.statement_timestamp().label("now"))
        .outerjoin_from(cameras, camera_progress, camera_progress.c.camera == cameras.c.name)
        .where(cameras.c.name == camera)
    ).one_or_none()
    if state is None:
        return Found(miss=Miss.NOT_READ)
    tolerance = timedelta(seconds=state.profile.get("tolerance_seconds", TOLERANCE_SECONDS))
    since, until, owner = at - tolerance, at + tolerance, state.profile.get("organisation", HOST)
    # A camera with a source has noted no progress until its reader starts.
    known_until = state.known_until or (since if state.profile.get("source") else state.now - STORING)
    if known_until <= until or (state.backlog_until is not None and since <= state.backlog_until):
        return None if state.profile.get("enabled", True) else Found(miss=Miss.NOT_READ)
    near = connection.execute(
        select(passages).where(
            passages.c.camera == camera,
            passages.c.organisation == owner,
            passages.c.seen_until >= since,
            passages.c.seen_from <= until,
        )
    ).all()
    if state.known_until is None and not near:
        return _one_log(_alone(connection, _uploads(connection, camera, owner, since, until), state.region))
    held = (state.held or ()) if state.profile.get("enabled", True) else ()
    return _among(connection, _candidates(near, at, tolerance), state.region, held, at, tolerance)


def _uploads(connection: Connection, camera: str, owner: str, since: datetime, until: datetime) -> list[int]:
    query = select(photos.c.id).where(
        photos.c.passed_at.between(since, until),
        photos.c.camera == camera,
        photos.c.organisation == owner,
        ~exists().where(passage_frames.c.receipt == photos.c.receipt),
    )
    return list(connection.scalars(query))


def _alone(connection: Connection, photo_ids: Sequence[int], region: Region | None) -> list[Viewed]:
    frames = frames_numbered(connection, photo_ids).values()
    return [Viewed([View(frame, frame.subject(region))]) for frame in frames]


def _candidates(near: Sequence[AnyRow], at: datetime, tolerance: timedelta) -> list[AnyRow]:
    """Those in view. A still or a short burst counts as in view for the tolerance round its middle."""
    return [
        each
        for each in near
        if each.seen_from <= at <= each.seen_until
        or abs(each.seen_from + (each.seen_until - each.seen_from) / 2 - at) <= tolerance
    ]


def _among(
    connection: Connection,
    candidates: Sequence[AnyRow],
    region: Region | None,
    held: Sequence[object],
    at: datetime,
    tolerance: timedelta,
) -> Found | None:
    if any(each.path and each.seen_from <= at <= each.seen_until for each in candidates):
        candidates = [each for each in candidates if each.seen_from <= at <= each.seen_until]
    followed = [each for each in candidates if each.path]
    if region is not None and followed:
        # A lone log may be a little early or late. Of several, only the place at that very time can tell.
        slack = tolerance.total_seconds() if len(followed) == 1 else 0
        inside = [each for each in followed if _crosses(each.path, region, at.timestamp(), slack)]
        if not inside:
            return Found(miss=Miss.OUTSIDE_REGION if len(followed) == 1 else Miss.SEVERAL_LOGS)
        candidates = [each for each in candidates if each in inside or not each.path]
    if any(each.key in held for each in candidates):
        return None
    viewed = views_of(connection, [each.key for each in candidates], region)
    # Something that moved but shows no face may be a log under mud, so it stays a rival.
    return _one_log(
        [
            seen
            for each in candidates
            if not (seen := viewed[each.key]).is_empty_scene
            if not (seen.is_faceless and _is_fixed(each.path))
        ]
    )


def _crosses(path: Path, region: Region, time: float, slack: float) -> bool:
    steps = range(-CROSSING_STEPS, CROSSING_STEPS + 1) if slack else [0]
    return any(holds(region, *_centre_at(path, time + slack * step / CROSSING_STEPS)) for step in steps)


def _centre_at(path: Path, time: float) -> tuple[float, float]:
    place = bisect(path, time, key=lambda spot: spot[0])
    (early, x, y), (late, next_x, next_y) = path[max(place - 1, 0)], path[min(place, len(path) - 1)]
    share = (time - early) / (late - early) if late > early else 0
    return x + share * (next_x - x), y + share * (next_y - y)


def _is_fixed(path: Path) -> bool:
    """Such as a tool that was left in view, or a patch of sun."""
    return len(path) > 1 and all(
        abs(complex(*spot[1:]) - complex(*path[0][1:])) < FIXED_SHARE for spot in path
    )


def _one_log(candidates: Sequence[Viewed]) -> Found | None:
    """Several views or candidates are one log only if the matcher has joined them."""
    if any(each.is_pending for each in candidates):
        return None
    if not candidates:
        return Found(miss=Miss.NO_LOG)
    logs = set[str]().union(*(each.logs for each in candidates))
    if len(logs) > 1 or (logs and not all(each.logs for each in candidates)):
        return Found(miss=Miss.SEVERAL_LOGS)
    views = [view for each in candidates for view in each.views]
    if logs:
        usable = (face.id for _, face in views if not isinstance(face, Miss) and face.log)
        return Found(tuple(dict.fromkeys(usable)))
    best = views[0].face if views else Miss.NOT_READ
    return Found(miss=best if isinstance(best, Miss) else Miss.UNUSABLE)

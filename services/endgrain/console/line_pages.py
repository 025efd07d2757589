"""The line display, which runs unattended. Its script keeps asking for the results."""

import time
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import version
from zlib import crc32

from fastapi import Request, Response
from shapely import Polygon
from sqlalchemy import ColumnElement, Connection, Text, cast, func, select, true

from endgrain.access.tokens import DISPLAY_LIFE, Credentials
from endgrain.api.guard import Caller, Servers, display_cookie, guarded
from endgrain.api.parameters import Named
from endgrain.basics.domain import AFTER_FOREST, PhotoStatus
from endgrain.console.rendering import bare_page, set_secret_cookie
from endgrain.custody.answers.results import FaceResult, PhotoResult, photos_numbered
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.words import Right
from endgrain.custody.history.entries import head
from endgrain.custody.line.passages import subjects_of
from endgrain.custody.linking.settling import reading
from endgrain.db.passage_tables import camera_progress
from endgrain.db.tables import ORIGINAL_ID, cameras, jobs, photos
from endgrain.db.visibility import own_photos
from endgrain.loads.terms import Outcome
from endgrain.queues.steps import LEAF_STAGE
from endgrain.servers.backend import Backend

displays = guarded(Right.READ, displays=True)

RECENT_PHOTOS, MOST_FLAGGED, MOST_EARLIER = 20, 3, 8
TONES = ("bad", "wait", "plain", "good")
"""The most urgent first."""
LATE = timedelta(seconds=3)
"""A camera whose frames are stored only up to so long ago has some in its spool, or is not being read."""
VERSION = version("endgrain")


@dataclass(frozen=True)
class Result:
    photo: PhotoResult
    face: FaceResult | None
    log: LogCard | None

    @property
    def number(self) -> str | None:
        """A photo's own number belongs to its first face."""
        if self.face is None or self.face is self.photo.faces[0]:
            return self.photo.first_number
        return self.face.line_number

    @property
    def tone(self) -> str:
        if self.face is None or self.log is None:
            return "wait"
        if self.log.open_flags:
            return "bad"
        if self.face.outcome is Outcome.REVIEW:
            return "wait"
        return "good" if self.log.origin_grade.needs_no_action else "plain"


@displays.get("/line")
def line_display(request: Request, backend: Servers, caller: Caller, camera: Named | None = None) -> Response:
    return _with_pass(request, backend, caller, bare_page(request, "line", camera=camera, version=VERSION))


@displays.get("/line/results")
def line_results(
    request: Request, backend: Servers, caller: Caller, camera: Named | None = None, shown: str = ""
) -> Response:
    """204 while the `shown` moment still stands."""
    with reading(backend.database) as connection:
        which = true() if camera is None else photos.c.camera == camera
        # Forest photos come in bursts from phones, and are never the log on the line.
        on_a_line = which & photos.c.stage.in_(AFTER_FOREST)
        late = _late_cameras(connection)
        # With the minute, because a grade can change without an entry in the history.
        moment = f"{head(connection)[0]}-{time.time() // 60:.0f}-{crc32(repr(late).encode())}"
        if moment == shown:
            return Response(status_code=204)
        passing, others = _latest(connection, on_a_line), _latest(connection, which)
        waiting = _count_waiting(connection, on_a_line, passing[0].photo.id if passing else 0)
    now = next(iter(passing), None)
    source = camera or (now and now.photo.camera)
    by_log = {each.log.log: each for each in reversed(passing[1:]) if each.log and each.tone == "bad"}
    flagged = [each for each in passing if each in by_log.values() and now and each.log != now.log]
    large = [now, *flagged[:MOST_FLAGGED]]
    response = bare_page(
        request,
        "line_results",
        now=now,
        waiting=waiting,
        late_camera=source if source in late else None,
        flagged=flagged[:MOST_FLAGGED],
        more_flagged=max(0, len(flagged) - MOST_FLAGGED),
        earlier=[each for each in others if each not in large][:MOST_EARLIER],
        moment=moment,
        version=VERSION,
    )
    return _with_pass(request, backend, caller, response)


def _latest(connection: Connection, which: ColumnElement[bool]) -> list[Result]:
    """By arrival, so that an old photo's new verdict is never taken for the log on the line."""
    finished = select(photos.c.id).where(
        which,
        own_photos(connection),
        ~photos.c.is_withdrawn,
        photos.c.stage != LEAF_STAGE,
        photos.c.status != PhotoStatus.PENDING,
    )
    newest = connection.scalars(finished.order_by(photos.c.id.desc()).limit(RECENT_PHOTOS)).all()
    subjects = [each for each in subjects_of(connection, newest) if not each.is_pending]
    found = photos_numbered(connection, [each.photo_id for each in subjects])
    cards = cards_of(connection, {face.log for photo in found for face in photo.faces})
    results = []
    for subject, photo in zip(subjects, found, strict=True):
        # A sliver of the next log is no reason to retake, but a blurred log beside a sharp one is.
        areas = [Polygon(face.polygon).area for face in photo.faces]
        own = [
            Result(photo, face, cards.get(face.log or ""))
            for face, area in zip(photo.faces, areas, strict=True)
            if face.face == subject.face or (subject.face is None and (face.log or area >= max(areas) / 2))
        ]
        results += sorted(own, key=lambda each: TONES.index(each.tone)) or [Result(photo, None, None)]
    return results


def _count_waiting(connection: Connection, which: ColumnElement[bool], after: int) -> int:
    """Logs that came after that photo and have no result yet. The frames of a passage count as one."""
    query = (
        select(func.count(func.coalesce(photos.c.passage, cast(photos.c.id, Text)).distinct()))
        .join_from(photos, jobs, jobs.c.photo_id == ORIGINAL_ID)
        .where(which, own_photos(connection), ~photos.c.is_withdrawn, photos.c.id > after)
        .where(~jobs.c.is_answered)
    )
    return connection.execute(query).scalar_one()


def _late_cameras(connection: Connection) -> list[str]:
    is_late = camera_progress.c.is_down | (camera_progress.c.known_until < func.now() - LATE)
    query = select(cameras.c.name).where(cameras.c.name == camera_progress.c.camera, is_late)
    return list(connection.scalars(query.order_by(cameras.c.name)))


def _with_pass(request: Request, backend: Backend, caller: Caller, response: Response) -> Response:
    name = display_cookie(backend)
    with backend.database.transaction() as connection:
        gate = Credentials(connection, backend.settings)
        secret = gate.keep_display(caller, request.cookies.get(name, ""))
    set_secret_cookie(request, response, name, secret, DISPLAY_LIFE)
    return response

"""The line display, which runs unattended. Its script keeps asking for the results."""

import time
from dataclasses import dataclass
from importlib.metadata import version

from fastapi import Request, Response
from shapely import Polygon
from sqlalchemy import ColumnElement, Connection, select, true

from endgrain.access.tokens import DISPLAY_LIFE, Credentials
from endgrain.api.guard import Caller, Servers, display_cookie, guarded
from endgrain.api.parameters import Named
from endgrain.basics.domain import AFTER_FOREST, PhotoStatus
from endgrain.console.rendering import bare_page, set_secret_cookie
from endgrain.custody.answers.results import FaceResult, PhotoResult, photos_numbered
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.words import Right
from endgrain.custody.history.entries import head
from endgrain.custody.linking.settling import reading
from endgrain.db.tables import photos
from endgrain.db.visibility import own_photos
from endgrain.loads.terms import Outcome
from endgrain.queues.steps import LEAF_STAGE
from endgrain.servers.backend import Backend

displays = guarded(Right.READ, displays=True)

RECENT_PHOTOS, MOST_FLAGGED, MOST_EARLIER = 20, 3, 8
TONES = ("bad", "wait", "plain", "good")
"""The most urgent first."""
VERSION = version("endgrain")


@dataclass(frozen=True)
class Result:
    photo: PhotoResult
    face: FaceResult | None
    log: LogCard | None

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
        # With the minute, because a grade can change without an entry in the history.
        moment = f"{head(connection)[0]}-{time.time() // 60:.0f}"
        if moment == shown:
            return Response(status_code=204)
        which = true() if camera is None else photos.c.camera == camera
        # Forest photos come in bursts from phones, and are never the log on the line.
        passing = _latest(connection, which & (photos.c.stage.in_(AFTER_FOREST)))
        others = _latest(connection, which)
    now = next(iter(passing), None)
    by_log = {each.log.log: each for each in reversed(passing[1:]) if each.log and each.tone == "bad"}
    flagged = [each for each in passing if each in by_log.values() and now and each.log != now.log]
    large = [now, *flagged[:MOST_FLAGGED]]
    response = bare_page(
        request,
        "line_results",
        now=now,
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
    found = photos_numbered(connection, newest)
    cards = cards_of(connection, {face.log for photo in found for face in photo.faces})
    results = []
    for photo in found:
        # A sliver of the next log is no reason to retake, but a blurred log beside a sharp one is.
        areas = [Polygon(face.polygon).area for face in photo.faces]
        own = [
            Result(photo, face, cards.get(face.log or ""))
            for face, area in zip(photo.faces, areas, strict=True)
            if face.log or area >= max(areas) / 2
        ]
        results += sorted(own, key=lambda each: TONES.index(each.tone)) or [Result(photo, None, None)]
    return results


def _with_pass(request: Request, backend: Backend, caller: Caller, response: Response) -> Response:
    name = display_cookie(backend)
    with backend.database.transaction() as connection:
        gate = Credentials(connection, backend.settings.required("api_token"))
        secret = gate.keep_display(caller, request.cookies.get(name, ""))
    set_secret_cookie(request, response, name, secret, DISPLAY_LIFE)
    return response

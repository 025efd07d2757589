"""The second half of a search by photo: the gallery is searched, and nothing is added to it."""

from functools import partial

from sqlalchemy import Connection, func, select

from endgrain.backend import Backend
from endgrain.custody.lookup import Task, Values, serve_lookups
from endgrain.db.database import AnyRow
from endgrain.db.tables import templates
from endgrain.matcher.tasks import Matcher

LOADING_SECONDS = 10


def register(backend: Backend, matcher: Matcher) -> None:
    serve_lookups(backend, Task.SEARCH, partial(search, backend, matcher))


def search(backend: Backend, matcher: Matcher, connection: Connection, lookup: AnyRow) -> Values:
    pipeline = backend.in_service.pipeline(connection)
    stored, in_gallery = matcher.stored(pipeline), templates.c.version == pipeline.version
    last = connection.scalar(select(func.max(templates.c.position)).where(in_gallery)) or 0
    gallery = stored.up_to(connection, last, LOADING_SECONDS)
    if gallery is None:
        return {}
    key, policy = len(gallery) + 1, matcher.policy(connection, pipeline)
    usable = [face for face in lookup.faces if face["reason"] is None]
    for face, template in zip(usable, lookup.templates, strict=True):
        findings = [
            each for each in gallery.search(key, bytes(template), policy).findings if each.first == key
        ]
        face_at = stored.faces_at(connection, {each.second for each in findings})
        face["hits"] = [
            {
                "face": face_at[each.second],
                "verdict": each.verdict,
                "score": each.evidence.score,
                "basis": each.evidence.basis,
                "relation": each.evidence.relation,
            }
            for each in findings
        ]
    return {"faces": lookup.faces, "templates": None, "finished": True}

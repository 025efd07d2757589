"""The second half of a search by photo: the gallery is searched, and nothing is added to it."""

from functools import partial

from sqlalchemy import Connection, func, select

from endgrain.backend import Backend
from endgrain.custody.lookup import Task, Values, serve_lookups
from endgrain.db.database import AnyRow
from endgrain.db.tables import templates
from endgrain.matcher.tasks import Matcher
from endgrain.vision import version

LOADING_SECONDS = 10


def register(backend: Backend, matcher: Matcher) -> None:
    serve_lookups(backend, Task.SEARCH, partial(search, matcher))


def search(matcher: Matcher, connection: Connection, lookup: AnyRow) -> Values:
    in_gallery = templates.c.version == version.TEMPLATE_VERSION
    last = connection.scalar(select(func.max(templates.c.position)).where(in_gallery)) or 0
    gallery = matcher.cache.up_to(connection, last, LOADING_SECONDS)
    if gallery is None:
        return {}
    key, policy = len(gallery) + 1, matcher.policy(connection)
    usable = [face for face in lookup.faces if face["reason"] is None]
    for face, template in zip(usable, lookup.templates, strict=True):
        findings = [
            each for each in gallery.search(key, bytes(template), policy).findings if each.first == key
        ]
        face_at = matcher.cache.faces_at(connection, {each.second for each in findings})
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

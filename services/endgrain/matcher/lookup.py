"""The second half of a search by photo: the gallery is searched, and nothing is added to it."""

from functools import partial

from sqlalchemy import Connection

from endgrain.backend import Backend
from endgrain.custody.answers.lookup import Task, Values, serve_lookups
from endgrain.db.database import AnyRow
from endgrain.errors import EndgrainError
from endgrain.matcher.searcher import Request, Round, Searcher
from endgrain.matcher.stored import Stored


def register(backend: Backend, searcher: Searcher) -> None:
    serve_lookups(backend, Task.SEARCH, partial(search, backend, searcher))


def search(backend: Backend, searcher: Searcher, connection: Connection, lookup: AnyRow) -> Values:
    setup, pipeline = backend.in_service.current(connection)
    if lookup.faces[0]["version"] != pipeline.version:
        raise EndgrainError("the models changed meanwhile; search again")
    stored = Stored(connection, pipeline.version)
    earlier = lookup.round and Round.model_validate_json(lookup.round).rankings
    # As if its faces were enrolled next, at the moment when its round began.
    templates = dict(enumerate(map(bytes, lookup.templates), min(earlier or [stored.last_position() + 1])))
    searches = searcher.search(connection, setup, pipeline, Request(templates, lookup.all_ages, lookup.round))
    if isinstance(searches, Round):
        return {"round": searches.model_dump_json(), "part": searches.part}
    usable = [face for face in lookup.faces if face["reason"] is None]
    for face, (key, found) in zip(usable, searches.items(), strict=True):
        findings = [each for each in found.findings if each.first == key]
        face_at = stored.faces_at({each.second for each in findings})
        face["hits"] = [
            {
                "face": face_at[each.second],
                "verdict": each.verdict,
                "score": each.evidence.score,
                "basis": each.evidence.basis,
                "relation": each.evidence.relation,
                "is_copy": each.evidence.is_copy,
            }
            for each in findings
        ]
    return {"faces": lookup.faces, "templates": None, "finished": True}

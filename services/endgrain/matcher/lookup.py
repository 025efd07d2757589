"""The second half of a search by photo: the gallery is searched, and nothing is added to it."""

from functools import partial

from sqlalchemy import Connection

from endgrain.backend import Backend
from endgrain.custody.answers.lookup import Task, Values, serve_lookups
from endgrain.db.database import AnyRow
from endgrain.errors import EndgrainError
from endgrain.matcher.parts import Parts
from endgrain.matcher.searcher import Searcher
from endgrain.matcher.volumes import StillLoading


def register(backend: Backend, parts: Parts) -> None:
    serve_lookups(backend, Task.SEARCH, partial(search, backend, parts))


def search(backend: Backend, parts: Parts, connection: Connection, lookup: AnyRow) -> Values:
    searcher = Searcher(backend, parts, connection)
    stored = searcher.stored
    if lookup.faces[0]["version"] != stored.version:
        raise EndgrainError("the models changed meanwhile; search again")
    # As if its faces were enrolled next.
    templates = dict(enumerate(map(bytes, lookup.templates), stored.last_position() + 1))
    try:
        searches = searcher.search(templates, lookup.all_ages)
    except StillLoading:
        return {}
    usable = [face for face in lookup.faces if face["reason"] is None]
    for face, (key, found) in zip(usable, searches.items(), strict=True):
        findings = [each for each in found.findings if each.first == key]
        places = stored.places({each.second for each in findings})
        face["hits"] = [
            {
                "face": places[each.second].face,
                "verdict": each.verdict,
                "score": each.evidence.score,
                "basis": each.evidence.basis,
                "relation": each.evidence.relation,
                "is_copy": each.evidence.is_copy,
            }
            for each in findings
        ]
    return {"faces": lookup.faces, "templates": None, "finished": True}

"""The second half of a search by photo: the gallery is searched, and nothing is added to it."""

from endgrain.custody.answers.lookup import SEARCH, Hit, Lookup
from endgrain.matcher.blocks import StillLoading
from endgrain.matcher.parts import Parts
from endgrain.matcher.searcher import Searcher
from endgrain.servers.backend import Backend


def register(backend: Backend, parts: Parts) -> None:
    def answer(key: str, all_ages: bool) -> bytes:
        lookup = Lookup.model_validate_json(backend.broker.borrowed(key))
        return search(backend, parts, lookup, all_ages).model_dump_json().encode()

    backend.broker.answer(SEARCH, answer)


def search(backend: Backend, parts: Parts, lookup: Lookup, all_ages: bool) -> Lookup:
    """While the index is still loading, the lookup comes back as it was."""
    with backend.database.transaction() as connection:
        searcher = Searcher(backend, parts, connection)
        stored = searcher.stored
        if lookup.version != stored.version:
            return Lookup(version=stored.version, refusal="the models changed meanwhile, so search again")
        # As if its faces were enrolled next.
        usable = dict(enumerate((face for face in lookup.faces if face.template), stored.last_position() + 1))
        try:
            searches = searcher.search({key: face.template or b"" for key, face in usable.items()}, all_ages)
        except StillLoading:
            return lookup
        for key, face in usable.items():
            findings = [each for each in searches[key].findings if each.first == key]
            places = stored.places({each.second for each in findings})
            face.template, face.hits = (
                None,
                [
                    Hit(
                        face=places[each.second].face,
                        verdict=each.verdict,
                        score=each.evidence.score,
                        basis=each.evidence.basis,
                        relation=each.evidence.relation,
                        is_copy=each.evidence.is_copy,
                    )
                    for each in findings
                ],
            )
    return lookup

"""The second half of a search by photo: the gallery is searched, and nothing is added to it."""

from endgrain.custody.answers.lookup import SEARCH, Hit, Searched
from endgrain.matcher.blocks import StillLoading
from endgrain.matcher.parts import Parts
from endgrain.matcher.searcher import Searcher
from endgrain.servers.backend import Backend


def register(backend: Backend, parts: Parts) -> None:
    def answer(key: str, version: str, all_ages: bool) -> bytes:
        template = backend.broker.borrowed(key)
        return search(backend, parts, template, version, all_ages).model_dump_json().encode()

    backend.broker.answer(SEARCH, answer)


def search(backend: Backend, parts: Parts, template: bytes, version: str, all_ages: bool) -> Searched:
    with backend.database.transaction() as connection:
        searcher = Searcher(backend, parts, connection)
        stored = searcher.stored
        if version != stored.version:
            return Searched(refusal="the models changed meanwhile, so search again")
        key = stored.last_position() + 1  # as if it were enrolled next
        try:
            found = searcher.search(key, template, searcher.scope(key, all_ages))
        except StillLoading:
            return Searched()
        findings = [each for each in found.findings if each.first == key]
        places = stored.places({each.second for each in findings})
    hits = [
        Hit(
            face=places[each.second].face,
            verdict=each.verdict,
            score=each.evidence.score,
            basis=each.evidence.basis,
            relation=each.evidence.relation,
            is_copy=each.evidence.is_copy,
        )
        for each in findings
    ]
    return Searched(hits=hits)

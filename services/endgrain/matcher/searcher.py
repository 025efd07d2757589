"""Searching the whole gallery for a photo's faces."""

from collections.abc import Collection, Mapping
from functools import partial

from sqlalchemy import Connection

from endgrain.basics.domain import Stage
from endgrain.custody.linking.calibrations import current_calibration
from endgrain.db.embeddings import nearest
from endgrain.matcher.blocks import Ranked
from endgrain.matcher.parts import Parts, Question
from endgrain.matcher.stored import Stored
from endgrain.matching.method import RANKED, KeyRange
from endgrain.matching.policy import Policy
from endgrain.matching.search import Search, Verifier
from endgrain.servers.backend import Backend


class Searcher:
    """For one transaction, with the models and the calibration that are in service as it begins."""

    def __init__(self, backend: Backend, parts: Parts, connection: Connection) -> None:
        self._parts = parts
        self._setup, self.pipeline = backend.in_service.current(connection)
        self.stored = Stored(connection, self.pipeline.version)
        # A matcher that was not told the site's chance of a wrong link may not loosen it.
        chance = min(backend.settings.wrong_link_chance, self._setup.wrong_link_chance or 1)
        own = current_calibration(connection, self.pipeline.version)
        self._policy = Policy(chance, own or self.pipeline.method.calibration)

    def search(
        self, templates: Mapping[int, bytes], all_ages: bool, stage: Stage | None = None
    ) -> dict[int, Search]:
        """One photo's faces, each among the positions before its key. Raises `StillLoading`.

        A photo that is not being enrolled has no `stage`.
        """
        stored, method = self.stored, self.pipeline.method
        first_live = stored.first_live(min(templates), self._setup.live_days)
        first = 1 if all_ages else first_live
        faces = {
            key: (each, KeyRange(first, _before_siblings(key, templates))) for key, each in templates.items()
        }
        rankings = self._rank(
            Question(
                version=stored.version, parts=self._setup.gallery_parts, first_live=first_live, faces=faces
            )
        )
        searches = {}
        for key, (template, scope) in faces.items():
            query, verifier = (
                method.open(template),
                Verifier(method, stored.load, self._policy, scope.below - first),
            )
            search = searches[key] = verifier.search(key, query, *rankings[key])
            if stage:  # no index holds the spare views, but the photo may be a copy of one
                found = {each.second for each in search.findings if each.first == key}
                spares = set(stored.spares_of(found, unless_at=stage)) - found
                search.findings.extend(verifier.copies(key, query, sorted(spares)))
        return searches

    def _rank(self, question: Question) -> dict[int, Ranked]:
        connection, method = self.stored.connection, self.pipeline.method
        if not method.embedding_width:
            return self._parts.rank(connection, self.pipeline, question)
        find = partial(nearest, connection, question.version, most=RANKED)
        return {
            key: Ranked({method.bases[0]: find(method.embedding(template) or [], range(*scope))}, {})
            for key, (template, scope) in question.faces.items()
        }


def _before_siblings(key: int, keys: Collection[int]) -> int:
    """A photo's faces are enrolled in a row, and are never searched for among each other."""
    while key - 1 in keys:
        key -= 1
    return key

"""Searching the whole gallery for a face."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import Connection

from endgrain.basics.domain import Stage, Verdict
from endgrain.custody.linking.calibrations import current_calibration
from endgrain.db.database import AnyRow
from endgrain.db.embeddings import nearest
from endgrain.matcher.expected import NOTHING, Expectations, Expected, in_review
from endgrain.matcher.parts import Parts, Question
from endgrain.matcher.stored import Stored
from endgrain.matching.method import RANKED, KeyRange, Rankings
from endgrain.matching.policy import Policy
from endgrain.matching.search import Finding, Search, Verifier
from endgrain.servers.backend import Backend


class Searcher:
    """For one transaction, with the models and the calibration that are in service as it begins."""

    def __init__(
        self, backend: Backend, parts: Parts, connection: Connection, expectations: Expectations | None = None
    ) -> None:
        self._parts, self._expectations = parts, expectations or Expectations()
        self._setup, self.pipeline = backend.in_service.current(connection)
        self.stored = Stored(connection, self.pipeline.version)
        # A matcher that was not told the site's chance of a wrong link may not loosen it.
        chance = min(backend.settings.wrong_link_chance, self._setup.wrong_link_chance or 1)
        own = current_calibration(connection, self.pipeline.version)
        self._policy = Policy(chance, own or self.pipeline.method.calibration)

    def scope(self, below: int, all_ages: bool, siblings: Collection[int] = ()) -> KeyRange:
        """What a photo that counts as enrolled at this position may find."""
        first = 1 if all_ages else self._first_live(below)
        hidden = {*self.stored.hidden_from(below), *siblings}
        return KeyRange(first, below, tuple(sorted(key for key in hidden if first <= key < below)))

    def expected(self, photo: AnyRow, scope: KeyRange, may_remember: bool = False) -> Expected:
        """Postgres searches embeddings itself, and only all at once."""
        return (
            NOTHING
            if self.pipeline.method.embedding_width
            else self._expectations.of(self.stored, photo, scope, may_remember)
        )

    def search(
        self,
        key: int,
        template: bytes,
        scope: KeyRange,
        stage: Stage | None = None,
        expected: Expected = NOTHING,
        whole: bool = True,
    ) -> Search:
        """Among the `expected`, and then the `whole` scope. Raises `StillLoading`.

        A photo that is not being enrolled has no `stage`.
        """
        stored, method = self.stored, self.pipeline.method
        scopes = [scope._replace(among=expected.ends + expected.frames)] if expected.ends else []
        if whole:
            scopes.append(scope)
        query = method.open(template)
        verifier = Verifier(method, stored.load, self._policy, scope.size, expected.ends)
        search = verifier.search(key, query, *(self._rank(template, each) for each in scopes))
        search = replace(search, findings=self._without_second_tries(key, search))
        if stage:  # no index holds the spare views, but the photo may be a copy of one
            found = {each.second for each in search.findings if each.first == key}
            spares = set(stored.spares_of(found, unless_at=stage)) - found
            search.findings.extend(verifier.copies(key, query, sorted(spares)))
        return search

    def index_up_to(self, position: int) -> None:
        """In every part of the gallery, each of which catches up before it ranks. Raises `StillLoading`."""
        self._rank(self.stored.load(position), KeyRange(self._first_live(position), position + 1))

    def _without_second_tries(self, key: int, search: Search) -> list[Finding]:
        """A link that is in review does not become a match because its end is sent again with papers."""
        own = [each for each in search.findings if each.first == key]
        threshold = self._policy.threshold(search.gallery_size)
        helped = [each for each in own if each.is_expected and each.evidence.score < threshold]
        doubted = in_review(self.stored, [each.second for each in own]) if helped and len(own) > 1 else ()
        return [
            replace(each, verdict=Verdict.REVIEW, is_expected=False)
            if each in helped and each.second in doubted
            else each
            for each in search.findings
        ]

    def _first_live(self, position: int) -> int:
        return self.stored.first_live(position, self._setup.live_days)

    def _rank(self, template: bytes, scope: KeyRange) -> Rankings:
        connection, method, version = self.stored.connection, self.pipeline.method, self.stored.version
        if method.embedding_width:
            embedding, positions = method.embedding(template) or [], range(scope.first, scope.below)
            return {method.bases[0]: nearest(connection, version, embedding, positions, scope.hidden, RANKED)}
        question = Question(
            version=version,
            parts=self._setup.gallery_parts,
            first_live=self._first_live(scope.below),
            template=template,
            scope=scope,
        )
        return self._parts.rank(connection, self.pipeline, question)

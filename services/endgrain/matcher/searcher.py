"""A search goes round the gallery's parts. Each ranks its own faces, and only the last one verifies."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel
from sqlalchemy import Connection

from endgrain.backend import Backend
from endgrain.custody.linking.calibrations import current_calibration
from endgrain.db.embeddings import nearest
from endgrain.db.setup import Setup
from endgrain.domain import Stage
from endgrain.matcher.stored import Stored
from endgrain.matcher.volumes import Part, Query, Ranked, StillLoading, Volumes
from endgrain.matching.method import RANKED, Scope
from endgrain.matching.policy import Policy
from endgrain.matching.search import Search, Verifier, merged
from endgrain.pipelines import Pipeline

LOADING_SHARE = 1 / 20
"""Of a task's time limit."""


class Round(BaseModel):
    """What the parts before `part` have found, by the key of each face that is searched for."""

    version: str
    parts: int
    part: int = 1
    rankings: dict[int, Ranked] = {}


@dataclass(frozen=True)
class Request:
    templates: Mapping[int, bytes]
    """One photo's, by their keys. Each is searched for among the positions before its own."""
    all_ages: bool
    round: str | None
    stage: Stage | None = None
    """None for a photo that is not being enrolled."""


class Searcher:
    def __init__(self, backend: Backend, part: int) -> None:
        self._settings, self._part = backend.settings, part
        self._volumes: dict[tuple[str, int], Volumes] = {}

    def search(
        self, connection: Connection, setup: Setup, pipeline: Pipeline, request: Request
    ) -> dict[int, Search] | Round:
        """A `Round` is to be sent on to its part."""
        fresh = Round(version=pipeline.version, parts=setup.gallery_parts)
        so_far = Round.model_validate_json(request.round) if request.round else fresh
        if (so_far.version, so_far.parts) != (fresh.version, fresh.parts):
            return fresh
        if so_far.part != self._part:
            return so_far
        stored, method = Stored(connection, pipeline.version), pipeline.method
        first_live = stored.first_live(min(request.templates), setup.live_days)
        first = 1 if request.all_ages else first_live
        queries = {
            key: Query(method.open(template), Scope(first, _before_siblings(key, request.templates)))
            for key, template in request.templates.items()
        }
        try:
            own = self._rank(stored, pipeline, Part(self._part, so_far.parts), queries, first_live)
        except StillLoading:
            return so_far
        rankings = {
            key: Ranked(*map(merged, zip(so_far.rankings.get(key, ranked), ranked, strict=True)))
            for key, ranked in own.items()
        }
        if so_far.part < so_far.parts:
            return so_far.model_copy(update={"part": so_far.part + 1, "rankings": rankings})
        policy = self._policy(connection, setup, pipeline)
        searches = {}
        for key, (query, scope) in queries.items():
            verifier = Verifier(method, stored.load, policy, scope.below - first)
            search = searches[key] = verifier.search(key, query, *rankings[key])
            if request.stage:  # no index holds the spare views, but the photo may be a copy of one
                found = {each.second for each in search.findings if each.first == key}
                spares = set(stored.spares_of(found, unless_at=request.stage)) - found
                search.findings.extend(verifier.copies(key, query, sorted(spares)))
        return searches

    def _rank(
        self, stored: Stored, pipeline: Pipeline, part: Part, queries: dict[int, Query], first_live: int
    ) -> dict[int, Ranked]:
        method = pipeline.method
        if method.embedding_width:
            find = partial(nearest, stored.connection, stored.version, most=RANKED)
            found = {key: find(query.tolist(), range(*scope)) for key, (query, scope) in queries.items()}
            return {key: Ranked({method.bases[0]: ranking}, {}) for key, ranking in found.items()}
        if (held := (pipeline.version, part.of)) not in self._volumes:
            self._volumes = {held: Volumes(method, part, self._settings.home / "index")}
        seconds = LOADING_SHARE * self._settings.task_seconds
        return self._volumes[held].rank(stored, queries, first_live, seconds)

    def _policy(self, connection: Connection, setup: Setup, pipeline: Pipeline) -> Policy:
        """A matcher that was not told the site's chance of a wrong link may not loosen it."""
        chance = min(self._settings.wrong_link_chance, setup.wrong_link_chance or 1)
        return Policy(
            chance, current_calibration(connection, pipeline.version) or pipeline.method.calibration
        )


def _before_siblings(key: int, keys: Collection[int]) -> int:
    """A photo's faces are enrolled in a row, and are never searched for among each other."""
    while key - 1 in keys:
        key -= 1
    return key

"""Searching the gallery for a photo's faces, and linking what is found."""

from collections.abc import Mapping
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.linking.regroup import regroup
from endgrain.custody.linking.spares import join_quickly, leader_for
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings, jobs, photos, templates
from endgrain.domain import Stage, Verdict
from endgrain.matcher.searcher import Request, Round, Searcher
from endgrain.matcher.stored import Stored
from endgrain.matcher.watch import watch
from endgrain.matching.piles import by_whole_photos
from endgrain.matching.search import Search
from endgrain.queues.steps import Step

_OWN = (
    select(*templates.c["position", "face_id", "data"], *jobs.c["round", "all_ages"], photos.c.stage)
    .select_from(templates.join(faces).join(photos).join(jobs))
    .where(photos.c.id == bindparam("photo"), faces.c.matchable)
    .where(photos.c.version == bindparam("version"), templates.c.version == photos.c.version)
)
_SET_JOB = update(jobs).where(jobs.c.photo_id == bindparam("photo"))
_SET_FACE = update(faces).where(faces.c.id == bindparam("face"))
_ADD_FINDING = insert(findings)


class Matcher:
    """Each face is searched among earlier positions only.

    So every pair is compared once, by its later face, whichever matcher takes it and whenever.
    """

    def __init__(self, backend: Backend, part: int = 1) -> None:
        self._backend = backend
        self.searcher = Searcher(backend, part)

    def match(self, connection: Connection, photo_id: int) -> Step | None:
        setup, pipeline = self._backend.in_service.current(connection)
        own = connection.execute(_OWN, {"photo": photo_id, "version": pipeline.version}).all()
        if not own:
            connection.execute(_SET_JOB, {"photo": photo_id, "part": 1, "round": None})
            return Step.SEGMENT  # the models changed while the photo was on its way
        made = {row.position: bytes(row.data) for row in own}
        request = Request(made, own[0].all_ages, own[0].round, Stage(own[0].stage))
        searches = self.searcher.search(connection, setup, pipeline, request)
        if isinstance(searches, Round):
            connection.execute(
                _SET_JOB, {"photo": photo_id, "part": searches.part, "round": searches.model_dump_json()}
            )
            return Step.MATCH
        stored = Stored(connection, pipeline.version)
        watch(stored, pipeline.method, request.templates)
        found = {finding.second for search in searches.values() for finding in search.findings}
        face_at = stored.faces_at(found) | {row.position: row.face_id for row in own}
        if len(searches) > 1:
            searches = by_whole_photos(searches, stored.photos_at(found))
        hold(connection, Lock.GROUPING)
        undecided: set[int] = set()
        for position, search in searches.items():
            undecided |= _record(connection, position, search, face_at, pipeline.version)
        if undecided:
            regroup(connection, undecided)
        return None


def _record(
    connection: Connection, position: int, search: Search, face_at: Mapping[int, int], version: str
) -> set[int]:
    """Returns the faces that must be grouped anew."""
    face_id, kept = face_at[position], search.findings
    matches = {
        face_at[each.second]: each
        for each in kept
        if each.first == position and each.verdict is Verdict.MATCH
    }
    leader = leader_for(connection, face_id, {face: each.evidence for face, each in matches.items()}, version)
    kept = [matches[leader]] if leader else kept
    searched = {"face": face_id, "searched_version": version, "best_score": float(search.best_score)}
    spare = {"spare_of": leader, "is_repeat": kept[0].evidence.is_copy if leader else None}
    connection.execute(_SET_FACE, searched | spare)
    for finding in kept:
        first, second = sorted((face_at[finding.first], face_at[finding.second]))
        pair = {"first_face_id": first, "second_face_id": second, "version": version}
        judged = {"verdict": finding.verdict, "gallery_size": search.gallery_size}
        connection.execute(_ADD_FINDING, pair | judged | asdict(finding.evidence))
    if leader and join_quickly(connection, face_id, leader, kept[0].evidence.score):
        return set()
    return {face_id, *(face_at[finding.second] for finding in kept)}

"""Searching the gallery for a photo's faces, and linking what is found."""

from collections.abc import Mapping
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.regroup import regroup
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings, jobs, photos, templates
from endgrain.matcher.searcher import Request, Round, Searcher
from endgrain.matcher.stored import Stored
from endgrain.matching.search import Search
from endgrain.queues.steps import Step

_OWN = (
    select(*templates.c["position", "face_id", "data"], *jobs.c["round", "all_ages"])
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
        request = Request({row.position: bytes(row.data) for row in own}, own[0].all_ages, own[0].round)
        searches = self.searcher.search(connection, setup, pipeline, request)
        if isinstance(searches, Round):
            connection.execute(
                _SET_JOB, {"photo": photo_id, "part": searches.part, "round": searches.model_dump_json()}
            )
            return Step.MATCH
        found = {finding.second for search in searches.values() for finding in search.findings}
        face_at = Stored(connection, pipeline.version).faces_at(found) | {
            row.position: row.face_id for row in own
        }
        hold(connection, Lock.GROUPING)
        for position, search in searches.items():
            _record(connection, face_at[position], search, face_at, pipeline.version)
        regroup(connection, set(face_at.values()))
        return None


def _record(
    connection: Connection, face_id: int, search: Search, face_at: Mapping[int, int], version: str
) -> None:
    connection.execute(
        _SET_FACE, {"face": face_id, "searched_version": version, "best_score": float(search.best_score)}
    )
    for finding in search.findings:
        first, second = sorted((face_at[finding.first], face_at[finding.second]))
        pair = {"first_face_id": first, "second_face_id": second, "version": version}
        judged = {"verdict": finding.verdict, "gallery_size": search.gallery_size}
        connection.execute(_ADD_FINDING, pair | judged | asdict(finding.evidence))

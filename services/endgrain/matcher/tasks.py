"""Searching the gallery for photos' faces, and linking what is found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from sqlalchemy import Connection, bindparam, insert, select, update

from endgrain.basics.domain import Stage, Verdict
from endgrain.custody.linking.regroup import regroup
from endgrain.custody.linking.spares import join_quickly, leader_for, may_be_spare
from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings, jobs, photos, templates
from endgrain.matcher.blocks import StillLoading
from endgrain.matcher.parts import Parts
from endgrain.matcher.searcher import Searcher
from endgrain.matcher.stored import Enrolled, Stored
from endgrain.matcher.watch import watch
from endgrain.matching.piles import by_whole_photos
from endgrain.matching.search import Finding, Search
from endgrain.queues.steps import Step
from endgrain.servers.backend import Backend
from endgrain.workers.batch import Batch, NextSteps

_OWN = (
    select(templates.c.position, faces.c.photo_id, jobs.c.all_ages, photos.c.stage)
    .select_from(templates.join(faces).join(photos).join(jobs))
    .where(among(photos.c.id, IDS), faces.c.matchable)
    .where(photos.c.version == bindparam("version"), templates.c.version == photos.c.version)
    .order_by(templates.c.position)
)
_SET_FACE = update(faces).where(faces.c.id == bindparam("face"))
_ADD_FINDING = insert(findings)


class Matcher:
    """Each face is searched among earlier positions only.

    So every pair is compared once, by its later face, whichever matcher takes it and whenever.
    """

    def __init__(self, backend: Backend, part: int = 1) -> None:
        self._backend = backend
        self.parts = Parts(backend, part)

    def match(self, connection: Connection, batch: Batch) -> NextSteps:
        """All the searching comes before the grouping lock is taken."""
        searcher = Searcher(self._backend, self.parts, connection)
        own: dict[int, list[AnyRow]] = defaultdict(list)
        for row in connection.execute(
            _OWN, {"ids": list(batch.photo_ids), "version": searcher.stored.version}
        ):
            own[row.photo_id].append(row)
        following: dict[int, Step | None] = {}
        searches: dict[int, Search] = {}
        for photo_id in batch:
            if photo_id not in own:
                following[photo_id] = Step.SEGMENT  # the models changed while the photo was on its way
                continue
            try:
                found = _search(searcher, own[photo_id])
            except StillLoading:
                following[photo_id] = Step.MATCH
                break
            searches, following[photo_id] = searches | found, None
            if any(_may_be_spare(*each) for each in found.items()):
                break  # the next search would add it to the index, where a spare view must not be
        if searches:
            _link(searcher.stored, searches)
        return following


def _search(searcher: Searcher, own: Sequence[AnyRow]) -> dict[int, Search]:
    stored = searcher.stored
    made = {row.position: stored.load(row.position) for row in own}
    searches = searcher.search(made, own[0].all_ages, Stage(own[0].stage))
    watch(stored, searcher.pipeline.method, made)
    if len(searches) == 1:
        return searches
    return by_whole_photos(searches, {key: place.photo for key, place in _places(stored, searches).items()})


def _places(stored: Stored, searches: Mapping[int, Search]) -> dict[int, Enrolled]:
    return stored.places(
        {*searches, *(each.second for search in searches.values() for each in search.findings)}
    )


def _matches(position: int, search: Search) -> list[Finding]:
    return [each for each in search.findings if each.first == position and each.verdict is Verdict.MATCH]


def _may_be_spare(position: int, search: Search) -> bool:
    return may_be_spare([each.evidence for each in _matches(position, search)])


def _link(stored: Stored, searches: Mapping[int, Search]) -> None:
    """Whether a face is spare depends on the logs of all the others, so those are decided first."""
    connection, face_at = (
        stored.connection,
        {key: place.face for key, place in _places(stored, searches).items()},
    )
    doubtful = [position for position, search in searches.items() if _may_be_spare(position, search)]
    hold(connection, Lock.GROUPING)
    undecided = _record(stored, {key: each for key, each in searches.items() if key not in doubtful}, face_at)
    if undecided:
        regroup(connection, undecided)
    undecided = set()
    for position in doubtful:
        search = searches[position]
        matches = {face_at[each.second]: each for each in _matches(position, search)}
        evidence = {face: each.evidence for face, each in matches.items()}
        if leader := leader_for(connection, face_at[position], evidence, stored.version):
            search = replace(search, findings=[matches[leader]])
        touched = _record(stored, {position: search}, face_at, leader)
        if not (leader and join_quickly(connection, face_at[position], leader, evidence[leader].score)):
            undecided |= touched
    if undecided:
        regroup(connection, undecided)


def _record(
    stored: Stored, searches: Mapping[int, Search], face_at: Mapping[int, int], leader: int | None = None
) -> set[int]:
    """Returns the faces that must be grouped anew. A spare view has one finding, with its `leader`."""
    searched, found = [], []
    for position, search in searches.items():
        searched.append(
            {
                "face": face_at[position],
                "searched_version": stored.version,
                "best_score": float(search.best_score),
                "spare_of": leader,
                "is_repeat": search.findings[0].evidence.is_copy if leader else None,
            }
        )
        for finding in search.findings:
            first, second = sorted((face_at[finding.first], face_at[finding.second]))
            pair = {"first_face_id": first, "second_face_id": second, "version": stored.version}
            judged = {"verdict": finding.verdict, "gallery_size": search.gallery_size}
            found.append(pair | judged | asdict(finding.evidence))
    for statement, rows in ((_SET_FACE, searched), (_ADD_FINDING, found)):
        if rows:
            stored.connection.execute(statement, rows)
    others = (each.second for search in searches.values() for each in search.findings)
    return {face_at[position] for position in (*searches, *others)}

"""From searches to findings, and to logs."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from itertools import chain
from typing import NamedTuple

from sqlalchemy import bindparam, insert, update

from endgrain.basics.domain import Verdict
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.regroup import regroup
from endgrain.custody.linking.spares import join_quickly, leader_for, may_be_spare
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings
from endgrain.matcher.stored import Enrolled, Stored
from endgrain.matching.policy import AS_EXPECTED
from endgrain.matching.search import Finding, Search

_SET_FACE = update(faces).where(faces.c.id == bindparam("face"))
_ADD_FINDING = insert(findings)


class _Judged(NamedTuple):
    verdict: str
    score: float
    measures: Mapping[str, float]
    gallery_size: int


def places_of(stored: Stored, searches: Mapping[int, Search]) -> dict[int, Enrolled]:
    return stored.places(
        {*searches, *(each.second for search in searches.values() for each in search.findings)}
    )


def _matches(position: int, search: Search) -> list[Finding]:
    return [each for each in search.findings if each.first == position and each.verdict is Verdict.MATCH]


def could_be_spare(position: int, search: Search) -> bool:
    return may_be_spare([each.evidence for each in _matches(position, search)])


def link(stored: Stored, searches: Mapping[int, Search]) -> None:
    """Whether a face is spare depends on the logs of all the others, so those are decided first."""
    connection, face_at = (
        stored.connection,
        {key: place.face for key, place in places_of(stored, searches).items()},
    )
    doubtful = [position for position, search in searches.items() if could_be_spare(position, search)]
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
    pairs = [(each.first, each.second) for search in searches.values() for each in search.findings]
    touched = {face_at[key] for key in chain(searches, *pairs)}
    known = _on_record(stored, touched) if pairs and not leader else {}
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
            now = _Judged(
                finding.verdict, finding.evidence.score, finding.evidence.measures, search.size_for(finding)
            )
            before = known.get((first, second))
            # A pair of this face's matches keeps the verdict that it had as an expected pair.
            if before == now or (before and before.gallery_size == AS_EXPECTED and finding.first != position):
                continue
            known[first, second] = now
            pair = {"first_face_id": first, "second_face_id": second, "version": stored.version}
            found.append(pair | now._asdict() | asdict(finding.evidence))
    for statement, rows in ((_SET_FACE, searched), (_ADD_FINDING, found)):
        if rows:
            stored.connection.execute(statement, rows)
    return touched


def _on_record(stored: Stored, face_ids: Collection[int]) -> dict[tuple[int, int], _Judged]:
    """The latest finding of each pair of these faces."""
    rows = touching(stored.connection, face_ids, at_both_ends=True)
    return {
        (row.first_face_id, row.second_face_id): _Judged(
            row.verdict, row.score, row.measures, row.gallery_size
        )
        for row in rows
        if row.version == stored.version
    }

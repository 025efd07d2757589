"""From searches to findings, and to logs."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from sqlalchemy import bindparam, insert, update

from endgrain.basics.domain import Verdict
from endgrain.custody.linking.regroup import regroup
from endgrain.custody.linking.spares import join_quickly, leader_for, may_be_spare
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, findings
from endgrain.matcher.stored import Enrolled, Stored
from endgrain.matching.search import Finding, Search

_SET_FACE = update(faces).where(faces.c.id == bindparam("face"))
_ADD_FINDING = insert(findings)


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
            judged = {"verdict": finding.verdict, "gallery_size": search.size_for(finding)}
            found.append(pair | judged | asdict(finding.evidence))
    for statement, rows in ((_SET_FACE, searched), (_ADD_FINDING, found)):
        if rows:
            stored.connection.execute(statement, rows)
    others = (each.second for search in searches.values() for each in search.findings)
    return {face_at[position] for position in (*searches, *others)}

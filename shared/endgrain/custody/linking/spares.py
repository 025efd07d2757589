"""Views that add nothing to a log, such as the frames of a stopped conveyor.

A spare view is a sighting like any other, but it is never searched, and it joins its log at a cost that does
not grow.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from endgrain.basics.domain import COPY, Evidence, Relation, Verdict
from endgrain.custody.linking.cards import add_view
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.sightings import sightings_of
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import current_decisions, decisions, faces, findings, photos

KEPT_VIEWS = 3
AS_CLEAR = 0.85
"""A view with this share of another's clarity serves as well."""
CLAIMS = (
    "stage",
    "site",
    "delivery",
    "tag",
    "camera",
    "log_number",
    "organisation",
    "is_withdrawn",
    "suspect_of",
    "duplicate_of",
)


def may_be_spare(matches: Collection[Evidence]) -> bool:
    return len(matches) >= KEPT_VIEWS or any(each.is_copy for each in matches)


def leader_for(
    connection: Connection, face_id: int, matches: Mapping[int, Evidence], version: str
) -> int | None:
    """The view that makes this face spare, among those that it `matches`."""
    rows = _views(connection, [face_id, *matches])
    own = rows.pop(face_id)
    views = [
        row
        for row in rows.values()
        if row.log
        and row.spare_of is None
        and row.suspect_of is None
        and matches[row.id].relation is Relation.SAME_CUT
        if all(getattr(row, claim) == getattr(own, claim) for claim in CLAIMS)
        if (row.clarity or 0) >= AS_CLEAR * (own.clarity or 0)
    ]
    leader = max(views, key=lambda row: (matches[row.id].is_copy, matches[row.id].score), default=None)
    if leader is None or not (matches[leader.id].is_copy or len(views) >= KEPT_VIEWS):
        return None
    elsewhere = {
        row.id: matches[row.id].is_copy
        for row in rows.values()
        if row.spare_of is None or row.stage != own.stage
        if row.log != leader.log or (matches[row.id].is_copy and row.stage != own.stage)
    }
    return int(leader.id) if _has_found(connection, leader.id, elsewhere, version) else None


def join_quickly(connection: Connection, face_id: int, leader_id: int, score: float) -> bool:
    """Decides a new spare view as `regroup` would. Returns False, with nothing done, if more would change."""
    [leader] = sightings_of(connection, [leader_id])
    if leader.row.verdict == Verdict.NO_MATCH or sightings_of(connection, [face_id]):
        return False
    with connection.begin_nested() as trial:
        decide(connection, {face_id: Decision(leader.log, Verdict.MATCH, score, leader_id)})
        if not (has_joined := add_view(connection, leader.log, face_id)):
            trial.rollback()
    return has_joined


def _views(connection: Connection, face_ids: list[int]) -> dict[int, AnyRow]:
    held = current_decisions.join(decisions, decisions.c.id == current_decisions.c.decision_id)
    query = (
        select(*faces.c["id", "clarity", "spare_of"], *photos.c[CLAIMS], decisions.c.log)
        .select_from(faces.join(photos).outerjoin(held, current_decisions.c.face_id == faces.c.id))
        .where(among(faces.c.id, face_ids), faces.c.matchable)
    )
    return {row.id: row for row in connection.execute(query)}


def _has_found(connection: Connection, leader_id: int, are_copies: Mapping[int, bool], version: str) -> bool:
    """Whether the leader's own findings already say this of those faces."""
    if not are_copies:
        return True
    first, second = findings.c["first_face_id", "second_face_id"]
    between = (first == leader_id) & among(second, are_copies) | (second == leader_id) & among(
        first, are_copies
    )
    query = select(first + second - leader_id, findings.c.measures).where(
        between, findings.c.version == version
    )
    return {face: bool(measures.get(COPY)) for face, measures in connection.execute(query)} == are_copies

"""Views that add nothing to a log, such as the frames of a stopped conveyor.

A spare view is a sighting like any other, but it is never searched, and it joins its log at a cost that does
not grow.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select, update

from endgrain.basics.domain import COPY, Evidence, Relation, Verdict
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import FlagKind
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.flags import contradictions
from endgrain.custody.linking.sightings import Seen, sightings_of
from endgrain.db.custody_tables import log_cards, log_terms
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
    card = connection.execute(select(log_cards).where(log_cards.c.log == leader.row.log)).one()
    has_only_shared_flags = all(flag["kind"] == FlagKind.NO_ORIGIN for flag in card.flags)
    if (
        leader.row.verdict == Verdict.NO_MATCH
        or Term.HOLDER.values(card.terms)  # others have cards of their own
        or not has_only_shared_flags
        or sightings_of(connection, [face_id])
    ):
        return False
    with connection.begin_nested() as trial:
        decide(connection, {face_id: Decision(card.log, Verdict.MATCH, score, leader_id)})
        first, *_ = both = sightings_of(connection, [card.face_id, face_id])
        [own] = (seen for seen in both if seen.row.face == face_id)
        if (
            own is first
            or not _says_the_same(own, leader)
            or Term.SEEN.of(f"{own.stage}:{own.moment.date()}") not in card.terms
        ):
            trial.rollback()
            return False
    seen_at = max(card.seen_at, own.moment)
    counted = {"sightings": card.sightings + 1, "seen_at": seen_at}
    connection.execute(update(log_cards).where(log_cards.c.log == card.log).values(counted))
    connection.execute(update(log_terms).where(log_terms.c.log == card.log).values(seen_at=seen_at))
    return True


def _says_the_same(ours: Seen, theirs: Seen) -> bool:
    def said(seen: Seen) -> object:
        place = seen.in_forest and (seen.position, seen.own_position)
        return seen.sites, seen.tags, place, seen.row.sender, any(contradictions(seen))

    return said(ours) == said(theirs)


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

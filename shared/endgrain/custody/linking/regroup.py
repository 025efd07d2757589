"""Turning findings and people's decisions into logs. New evidence reopens every verdict that it touches."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from endgrain.custody.linking.cards import rewrite_cards
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.facts import same_files
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.rulings import Rulings, rulings_on
from endgrain.custody.linking.sightings import claims_of
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.tables import decisions, faces, photos
from endgrain.domain import COPY, Relation, Stage, Verdict
from endgrain.matching.grouping import group
from endgrain.matching.links import Link, Member, Outcome, Pair

_is_suspect = (
    photos.c.suspect_of.is_not(None) & faces.c.number.is_not(None) & faces.c.patch_sha256.is_not(None)
)
_MEMBERS = (
    select(
        faces.c.id.label("face"),
        *faces.c["photo_id", "number", "own_log", "best_score", "matchable", "spare_of"],
        *photos.c["stage", "sha256", "site", "tag"],
    )
    .join_from(faces, photos)
    .where(among(faces.c.id, IDS), faces.c.matchable | _is_suspect)
    .order_by(faces.c.id)
)


def regroup(connection: Connection, face_ids: Collection[int]) -> set[int]:
    """Decide these faces and all that are connected to them, and return those.

    The caller holds `Lock.GROUPING`.
    """
    connected, links, rulings = _component(connection, face_ids)
    rows = with_ids(connection, _MEMBERS, connected)
    claims = claims_of(connection, rows)
    members = [
        Member(
            row.face,
            row.photo_id,
            Stage(row.stage),
            f"{row.sha256}:{row.number}",
            min(claims[row.face].sites, default=None),
            row.spare_of,
        )
        for row in rows
    ]

    def present(pairs: set[Pair]) -> list[Pair]:
        return sorted(pair for pair in pairs if claims.keys() >= set(pair))

    outcomes = group(members, links, present(rulings.confirmed), present(rulings.rejected))
    logs: dict[int, str] = {}
    decided = {}
    for row in rows:
        outcome = outcomes[row.face]
        if not row.matchable and row.face not in rulings.faces_decided:
            outcome = _as_suspect(connection, row)
        log = logs.setdefault(outcome.group, row.own_log)
        score = row.best_score if outcome.score is None else outcome.score
        decided[row.face] = Decision(log, outcome.verdict, score, outcome.partner, outcome.reason)
    decide(connection, decided)
    rewrite_cards(connection, connected)
    return connected


def _as_suspect(connection: Connection, row: AnyRow) -> Outcome:
    """A face of a file that was sent twice waits for a person, with the reason that it was first given."""
    reason = connection.scalar(
        select(decisions.c.reason)
        .where(decisions.c.face_id == row.face, decisions.c.verdict == Verdict.REVIEW)
        .order_by(decisions.c.id)
        .limit(1)
    )
    return Outcome(row.face, Verdict.REVIEW, reason=reason)


def _component(connection: Connection, face_ids: Collection[int]) -> tuple[set[int], list[Link], Rulings]:
    """Findings that no longer count are followed too, because their loss changes the far side."""
    reached, frontier = set(face_ids), set(face_ids)
    links: dict[int, Link] = {}
    ruled: dict[int, AnyRow] = {}
    while frontier:
        rows, rulings = touching(connection, frontier), rulings_on(connection, frontier)
        for row in rows:
            if row.in_force:
                links[row.id] = _link(row)
        ruled |= {row.id: row for row in rulings.rows}
        pairs = [(row.first_face_id, row.second_face_id) for row in rows]
        pairs += same_files(connection, frontier)
        frontier = {*rulings.faces, *(face for pair in pairs for face in pair)} - reached
        reached |= frontier
    return reached, list(links.values()), Rulings(list(ruled.values()))


def _link(finding: AnyRow) -> Link:
    verdict, relation, is_copy = (
        Verdict(finding.verdict),
        Relation(finding.relation),
        finding.measures.get(COPY),
    )
    return Link(
        finding.first_face_id, finding.second_face_id, finding.score, verdict, relation, bool(is_copy)
    )

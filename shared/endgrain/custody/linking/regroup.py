"""Turning findings and people's decisions into logs. New evidence reopens every verdict that it touches."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from endgrain.basics.domain import COPY, Relation, Stage, Verdict
from endgrain.custody.linking.cards import rewrite_cards
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.findings import COUNTS, touching
from endgrain.custody.linking.gathering import same_files
from endgrain.custody.linking.identity import Renaming, log_ids, rename_faces
from endgrain.custody.linking.rulings import Rulings, rulings_on
from endgrain.custody.linking.sightings import claims_of
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.rows import FindingRow, ReviewRow
from endgrain.db.tables import current_decisions, decisions, faces, photos
from endgrain.matching.grouping import group
from endgrain.matching.links import Link, Member, Pair

NOT_COUNTED = Decision(None, Verdict.UNUSABLE, reason="the photo is withdrawn, or repeats another")

_first = photos.alias("first_sent")
_MEMBERS = (
    select(
        faces.c.id.label("face"),
        *faces.c["photo_id", "number", "own_log", "best_score", "spare_of", "problems"],
        *photos.c["stage", "site", "delivery", "tag", "organisation"],
        func.coalesce(photos.c.erased_sha256, photos.c.sha256).label("sha256"),
        COUNTS.label("counts"),
        decisions.c.log.label("held"),
        decisions.c.id.is_not(None).label("is_decided"),
        _first.c.stage.label("first_stage"),
        case((_first.c.organisation == photos.c.organisation, _first.c.name)).label("first_name"),
    )
    .select_from(faces.join(photos).outerjoin(_first, _first.c.id == photos.c.suspect_of))
    .outerjoin(current_decisions, current_decisions.c.face_id == faces.c.id)
    .outerjoin(decisions, decisions.c.id == current_decisions.c.decision_id)
    .where(
        among(faces.c.id, IDS),
        faces.c.matchable | (faces.c.patch_sha256.is_not(None) & faces.c.number.is_not(None)),
    )
    .order_by(faces.c.id)
)


def regroup(connection: Connection, face_ids: Collection[int]) -> set[int]:
    """Decide these faces and all that are connected to them, and return those.

    The caller holds `Lock.GROUPING`.
    """
    connected, decided, renamings = decisions_for(connection, face_ids)
    rename_faces(connection, renamings)
    decide(connection, decided)
    rewrite_cards(connection, connected)
    return connected


class Grouping(NamedTuple):
    connected: set[int]
    decided: dict[int, Decision]
    """What the findings and reviews make of the usable ones."""
    renamings: list[Renaming]


def decisions_for(connection: Connection, face_ids: Collection[int]) -> Grouping:
    """For these faces and all that are connected to them."""
    connected, links, rulings = _component(connection, face_ids)
    usable = with_ids(connection, _MEMBERS, connected)
    rows = [row for row in usable if row.counts]
    claims = claims_of(connection, rows)
    members = [
        Member(
            row.face,
            row.photo_id,
            Stage(row.stage),
            f"{row.sha256}:{row.number}:{row.organisation}:{row.site}:{row.delivery}",
            min(claims[row.face].sites, default=None),
            row.spare_of,
            claims[row.face].claimant,
        )
        for row in rows
    ]

    def present(pairs: set[Pair]) -> list[Pair]:
        return sorted(pair for pair in pairs if claims.keys() >= set(pair))

    outcomes = group(members, links, present(rulings.confirmed), present(rulings.rejected))
    suspects = {row.face for row in rows if row.first_stage} - rulings.faces_decided
    logs = defaultdict(list)
    for row in rows:
        logs[-row.face if row.face in suspects else outcomes[row.face].group].append(row)
    ids, renamings = log_ids(connection, list(logs.values()), connected)
    log_of = {row.face: log for log, own in zip(ids, logs.values(), strict=True) for row in own}
    decided = {row.face: NOT_COUNTED for row in usable if not row.counts}
    for row in rows:
        log, outcome = log_of[row.face], outcomes[row.face]
        if row.face in suspects:
            decided[row.face] = Decision(log, Verdict.REVIEW, reason=_suspicion(row))
        else:
            score = row.best_score if outcome.score is None else outcome.score
            decided[row.face] = Decision(log, outcome.verdict, score, outcome.partner, outcome.reason)
    return Grouping(connected, decided, renamings)


def _suspicion(row: AnyRow) -> str:
    """The other photo is named only to the organisation that sent it."""
    named = f", as {row.first_name}" if row.first_name else ""
    return f"the same file was already sent for the {row.first_stage} stage{named}"


def _component(connection: Connection, face_ids: Collection[int]) -> tuple[set[int], list[Link], Rulings]:
    """Findings that no longer count are followed too, because their loss changes the far side."""
    reached, frontier = set(face_ids), set(face_ids)
    links: dict[int, Link] = {}
    ruled: dict[int, ReviewRow] = {}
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


def _link(finding: FindingRow) -> Link:
    verdict, relation, is_copy = (
        Verdict(finding.verdict),
        Relation(finding.relation),
        finding.measures.get(COPY),
    )
    return Link(
        finding.first_face_id, finding.second_face_id, finding.score, verdict, relation, bool(is_copy)
    )

"""Turning findings and people's decisions into logs. New evidence reopens every verdict that it touches."""

from collections.abc import Collection

from sqlalchemy import Connection, case, func, select

from endgrain.basics.domain import COPY, Relation, Stage, Verdict
from endgrain.custody.linking.cards import rewrite_cards
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.findings import COUNTS, touching
from endgrain.custody.linking.gathering import same_files
from endgrain.custody.linking.rulings import Rulings, rulings_on
from endgrain.custody.linking.sightings import claims_of
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.rows import FindingRow, ReviewRow
from endgrain.db.tables import faces, photos
from endgrain.matching.grouping import group
from endgrain.matching.links import Link, Member, Pair

NOT_COUNTED = Decision(None, Verdict.UNUSABLE, reason="the photo is withdrawn, or repeats another")

_first = photos.alias("first_sent")
_MEMBERS = (
    select(
        faces.c.id.label("face"),
        *faces.c["photo_id", "number", "own_log", "best_score", "spare_of"],
        *photos.c["stage", "site", "delivery", "tag", "organisation"],
        func.coalesce(photos.c.erased_sha256, photos.c.sha256).label("sha256"),
        COUNTS.label("counts"),
        _first.c.stage.label("first_stage"),
        case((_first.c.organisation == photos.c.organisation, _first.c.name)).label("first_name"),
    )
    .select_from(faces.join(photos).outerjoin(_first, _first.c.id == photos.c.suspect_of))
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
    connected, decided = decisions_for(connection, face_ids)
    decide(connection, decided)
    rewrite_cards(connection, connected)
    return connected


def decisions_for(connection: Connection, face_ids: Collection[int]) -> tuple[set[int], dict[int, Decision]]:
    """The faces that are connected to these, and what the findings and reviews make of the usable ones."""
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
    logs: dict[int, str] = {}
    decided = {row.face: NOT_COUNTED for row in usable if not row.counts}
    for row in rows:
        outcome = outcomes[row.face]
        if row.first_stage and row.face not in rulings.faces_decided:
            decided[row.face] = Decision(row.own_log, Verdict.REVIEW, reason=_suspicion(row))
            continue
        log = logs.setdefault(outcome.group, row.own_log)
        score = row.best_score if outcome.score is None else outcome.score
        decided[row.face] = Decision(log, outcome.verdict, score, outcome.partner, outcome.reason)
    return connected, decided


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

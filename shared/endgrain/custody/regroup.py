"""Turning findings into logs. New evidence reopens every verdict that it is connected to."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from endgrain.custody.decisions import Decision, decide
from endgrain.custody.findings import touching
from endgrain.db.database import among
from endgrain.db.tables import faces, photos
from endgrain.domain import Stage, Verdict
from endgrain.matching.grouping import Link, Member, group


def regroup(connection: Connection, face_ids: Collection[int]) -> None:
    """Decide these faces and all that findings connect them to. The caller holds `Lock.GROUPING`."""
    connected, links = _component(connection, face_ids)
    rows = connection.execute(
        select(faces, photos.c.stage, photos.c.sha256)
        .join_from(faces, photos)
        .where(among(faces.c.id, connected), faces.c.matchable)
        .order_by(faces.c.id)
    ).all()
    members = [Member(row.id, row.photo_id, Stage(row.stage), f"{row.sha256}:{row.number}") for row in rows]
    outcomes = group(members, links)
    logs: dict[int, str] = {}
    decided = {}
    for row in rows:
        outcome = outcomes[row.id]
        log = logs.setdefault(outcome.group, row.own_log)
        score = row.best_score if outcome.score is None else outcome.score
        decided[row.id] = Decision(log, outcome.verdict, score, outcome.partner, outcome.reason)
    decide(connection, decided)


def _component(connection: Connection, face_ids: Collection[int]) -> tuple[set[int], list[Link]]:
    """Findings that no longer count are followed too, because their loss changes the far side."""
    reached, frontier = set(face_ids), set(face_ids)
    links = {}
    while frontier:
        rows = connection.execute(touching(frontier)).all()
        for row in rows:
            if row.in_force:
                links[row.id] = Link(row.first_face_id, row.second_face_id, row.score, Verdict(row.verdict))
        frontier = {face for row in rows for face in (row.first_face_id, row.second_face_id)} - reached
        reached |= frontier
    return reached, list(links.values())

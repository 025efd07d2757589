"""Which of the stored findings count."""

from collections.abc import Collection, Sequence
from typing import Protocol

from sqlalchemy import Connection, func, select

from endgrain.db.database import IDS, among, with_ids
from endgrain.db.rows import FindingRow
from endgrain.db.tables import faces, findings, photos

_first, _second = faces.alias("first"), faces.alias("second")
_is_current = _first.c.searched_version.is_not_distinct_from(findings.c.version) | (
    _second.c.searched_version.is_not_distinct_from(findings.c.version)
)
COUNTS = ~photos.c.is_withdrawn & photos.c.duplicate_of.is_(None)
"""A photo that became a duplicate through a correction still has its faces."""
_are_evidence = (
    select(func.bool_and(COUNTS & photos.c.suspect_of.is_(None)))
    .where(photos.c.id.in_([_first.c.photo_id, _second.c.photo_id]))
    .scalar_subquery()
)
_TOUCHING = (
    select(
        findings, (_first.c.matchable & _second.c.matchable & _is_current & _are_evidence).label("in_force")
    )
    .join(_first, _first.c.id == findings.c.first_face_id)
    .join(_second, _second.c.id == findings.c.second_face_id)
    .where(among(findings.c.first_face_id, IDS) | among(findings.c.second_face_id, IDS))
    .order_by(findings.c.id)
)


_BETWEEN = _TOUCHING.where(among(findings.c.first_face_id, IDS), among(findings.c.second_face_id, IDS))


class WeighedFinding(FindingRow, Protocol):
    in_force: bool


def touching(
    connection: Connection, face_ids: Collection[int], at_both_ends: bool = False
) -> Sequence[WeighedFinding]:
    """Each model's latest finding for every pair with one of these faces, and whether it is `in_force`.

    An older model's finding stands until both its faces have been searched by a newer one.
    By then the newer one has compared them, so a log stays whole while templates are rebuilt.
    """
    rows = with_ids(connection, _BETWEEN if at_both_ends else _TOUCHING, face_ids)
    return list({(row.first_face_id, row.second_face_id, row.version): row for row in rows}.values())

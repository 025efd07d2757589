"""Which of the stored findings count."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, select

from endgrain.db.database import among
from endgrain.db.tables import faces, findings


def touching(face_ids: Collection[int]) -> Select[*tuple[Any, ...]]:
    """Every finding with one of these faces, and whether it is `in_force`.

    An older model's finding stands until both its faces have been searched by a newer one.
    By then the newer one has compared them, so a log stays whole while templates are rebuilt.
    """
    first, second = faces.alias("first"), faces.alias("second")
    is_current = first.c.searched_version.is_not_distinct_from(findings.c.version) | (
        second.c.searched_version.is_not_distinct_from(findings.c.version)
    )
    return (
        select(findings, (first.c.matchable & second.c.matchable & is_current).label("in_force"))
        .join(first, first.c.id == findings.c.first_face_id)
        .join(second, second.c.id == findings.c.second_face_id)
        .where(among(findings.c.first_face_id, face_ids) | among(findings.c.second_face_id, face_ids))
        .order_by(findings.c.id)
    )

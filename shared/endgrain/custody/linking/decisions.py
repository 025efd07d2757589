"""Appending decisions, and pointing at each face's current one."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import Verdict
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.tables import current_decisions, decisions, faces

decided_faces = faces.join(current_decisions).join(
    decisions, decisions.c.id == current_decisions.c.decision_id
)


@dataclass(frozen=True)
class Decision:
    log: str | None
    verdict: Verdict
    score: float | None = None
    partner_face_id: int | None = None
    reason: str | None = None


_HELD = (
    select(faces.c.id, *(decisions.c[field.name] for field in fields(Decision)))
    .select_from(decided_faces)
    .where(among(faces.c.id, IDS))
)
_APPEND = insert(decisions).returning(decisions.c.face_id, decisions.c.id.label("decision_id"))
_pointers = insert(current_decisions)
_POINT = _pointers.on_conflict_do_update(
    index_elements=["face_id"], set_={"decision_id": _pointers.excluded.decision_id}
)


def held_decisions(connection: Connection, face_ids: Collection[int]) -> dict[int, Decision]:
    rows = with_ids(connection, _HELD, face_ids) if face_ids else ()
    return {face_id: Decision(*values) for face_id, *values in rows}


def decide(connection: Connection, by_face: Mapping[int, Decision]) -> None:
    """Record those of the decisions that change something."""
    current = held_decisions(connection, by_face)
    changed = [{"face_id": face, **asdict(new)} for face, new in by_face.items() if current.get(face) != new]
    if changed:
        connection.execute(_POINT, [dict(row) for row in connection.execute(_APPEND, changed).mappings()])

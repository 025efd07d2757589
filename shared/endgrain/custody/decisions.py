"""Appending decisions, and pointing at each face's current one."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.db.database import among
from endgrain.db.tables import current_decisions, decisions, faces
from endgrain.domain import Verdict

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


def decide(connection: Connection, by_face: Mapping[int, Decision]) -> None:
    """Record those of the decisions that change something."""
    columns = [decisions.c[field.name] for field in fields(Decision)]
    held = select(faces.c.id, *columns).select_from(decided_faces).where(among(faces.c.id, by_face))
    current = {face_id: Decision(*values) for face_id, *values in connection.execute(held)}
    changed = [{"face_id": face, **asdict(new)} for face, new in by_face.items() if current.get(face) != new]
    if not changed:
        return
    appended = connection.execute(
        insert(decisions).returning(decisions.c.face_id, decisions.c.id.label("decision_id")), changed
    )
    pointers = insert(current_decisions).values([dict(row) for row in appended.mappings()])
    connection.execute(
        pointers.on_conflict_do_update(
            index_elements=["face_id"], set_={"decision_id": pointers.excluded.decision_id}
        )
    )

"""The faces whose log is beyond doubt, for calibration."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from endgrain.basics.domain import Stage, Verdict
from endgrain.custody.linking.decisions import decided_faces
from endgrain.db.shared_settings import template_version
from endgrain.db.tables import decisions, faces, photos, templates

MOST_FACES = 3000


@dataclass(frozen=True)
class ConfirmedFace:
    log: str
    stage: Stage
    template: bytes


def confirmed_faces(connection: Connection) -> list[ConfirmedFace]:
    """The latest faces that are linked to another. A lone face may be a missed link, so it is no impostor."""
    rows = connection.execute(
        select(decisions.c.log, photos.c.stage, templates.c.data)
        .select_from(decided_faces)
        .join(photos, photos.c.id == faces.c.photo_id)
        .join(templates, templates.c.face_id == faces.c.id)
        .where(decisions.c.verdict == Verdict.MATCH, templates.c.version == template_version())
        .order_by(templates.c.position.desc())
        .limit(MOST_FACES)
    )
    return [ConfirmedFace(row.log, Stage(row.stage), bytes(row.data)) for row in rows]

"""From the ids that users see to faces."""

from sqlalchemy import Connection, select

from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_where
from endgrain.db.tables import decisions, faces, former_ids


def face_named(connection: Connection, log_id: str) -> Seen:
    """The face whose own id this is. Its `log` is what the id stands for today."""
    found = faces_named(connection, parse_log_id(log_id) or "")
    if not found:
        raise NotFound(f"No log is known as {log_id}.")
    return found[0]


def faces_named(connection: Connection, log_id: str) -> list[Seen]:
    """A log may go by the id of a face that this organisation cannot see."""
    formerly = select(former_ids.c.face_id).where(former_ids.c.log == log_id).scalar_subquery()
    ways = (faces.c.own_log == log_id, decisions.c.log == log_id, faces.c.id == formerly)
    return next(filter(None, (sightings_where(connection, way) for way in ways)), [])


def only_face_of(connection: Connection, log_id: str) -> int:
    seen = face_named(connection, log_id).row
    if len(sightings_by_log(connection, [seen.log]).get(seen.log or "", ())) > 1:
        raise Conflict(f"{seen.log} has several faces. Give one's number, as `endgrain custody` shows it.")
    return int(seen.face)


def face_numbered(connection: Connection, face_id: int) -> Seen:
    found = sightings_where(connection, faces.c.id == face_id)
    if not found:
        raise NotFound(f"There is no face {face_id}.")
    return found[0]


def own_id(connection: Connection, face_id: int | None) -> str | None:
    return (
        None if face_id is None else connection.scalar(select(faces.c.own_log).where(faces.c.id == face_id))
    )

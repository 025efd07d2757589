"""Writing a photo's faces to Postgres."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, insert, select, update

from endgrain.custody.common.log_ids import new_log_id
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.regroup import regroup
from endgrain.db.database import AnyRow, among
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos
from endgrain.domain import Verdict
from endgrain.vision.faces import Face
from endgrain.vision_worker.successors import pair_faces

NO_LONGER_FOUND = Decision(None, Verdict.UNUSABLE, reason="the current model finds no face here")

_OF_PHOTO = select(*faces.c["id", "polygon"]).where(faces.c.photo_id == bindparam("photo"))
_INSERT = insert(faces).returning(*faces.c["id", "own_log"])
_UPDATE = update(faces).where(faces.c.id == bindparam("face")).returning(*faces.c["id", "own_log"])


def record_faces(
    connection: Connection, photo: AnyRow, found: Sequence[Face], patches: Sequence[str | None]
) -> bool:
    """Store the faces, and decide those that will not be searched. Returns whether any will be."""
    known = {row.id: row.polygon for row in connection.execute(_OF_PHOTO, {"photo": photo.id})}
    if known:
        hold(connection, Lock.GROUPING)
        withdrawn = update(faces).where(among(faces.c.id, known)).values(number=None, matchable=False)
        connection.execute(withdrawn)
    known_as = pair_faces(known, [face.polygon for face in found])
    unsearched = dict.fromkeys(known.keys() - known_as.values(), NO_LONGER_FOUND)
    suspicion = _suspicion(connection, photo)
    for number, (face, patch) in enumerate(zip(found, patches, strict=True)):
        write, which = (
            (_UPDATE, {"face": known_as[number]})
            if number in known_as
            else (_INSERT, {"photo_id": photo.id, "own_log": new_log_id()})
        )
        values = {
            "number": number,
            "polygon": face.polygon,
            "confidence": face.confidence,
            "problems": [asdict(problem) for problem in face.problems],
            "patch_sha256": patch,
            "clarity": face.clarity,
            "spare_of": None,
            "matchable": patch is not None and suspicion is None,
        }
        face_id, own_log = connection.execute(write, which | values).one()
        if patch is None:
            reason = "; ".join(str(problem) for problem in face.problems if problem.blocking)
            unsearched[face_id] = Decision(None, Verdict.UNUSABLE, reason=reason)
        elif suspicion is not None:
            unsearched[face_id] = Decision(own_log, Verdict.REVIEW, reason=suspicion)
    decide(connection, unsearched)
    if lost := known.keys() & unsearched.keys():
        regroup(connection, lost)
    return suspicion is None and any(patches)


def _suspicion(connection: Connection, photo: AnyRow) -> str | None:
    if photo.suspect_of is None:
        return None
    first = connection.execute(select(photos).where(photos.c.id == photo.suspect_of)).one()
    return f"the same file was already sent for the {first.stage} stage, as {first.name}"

"""Writing photos' faces and templates to Postgres."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, func, insert, select, update

from endgrain.basics.domain import Verdict
from endgrain.custody.common.log_ids import new_log_id
from endgrain.custody.linking.decisions import Decision, decide
from endgrain.custody.linking.regroup import regroup
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.locks import Lock, hold
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import INCOMPLETE, faces, photos, templates
from endgrain.loads.diameters import Diameters
from endgrain.pipelines import Pipeline
from endgrain.servers.storage import sha256_of
from endgrain.vision.faces import Face
from endgrain.vision_worker.successors import Polygon, pair_faces

NO_LONGER_FOUND = Decision(None, Verdict.UNUSABLE, reason="the current model finds no face here")

_WITHDRAW = (
    update(faces)
    .where(among(faces.c.photo_id, IDS))
    .values(number=None, matchable=False)
    .returning(*faces.c["id", "photo_id", "polygon"])
)
_INSERT = insert(faces)
_UPDATE = update(faces).where(faces.c.id == bindparam("face"))
_FOUND = select(*faces.c["id", "photo_id", "number"]).where(
    among(faces.c.photo_id, IDS), faces.c.number.is_not(None)
)
_SET_PHOTOS = update(photos).where(among(photos.c.id, IDS))
_in_gallery = templates.c.version == bindparam("version")
_ENROLLED = select(templates.c.face_id).where(_in_gallery, among(templates.c.face_id, IDS))
_LAST = select(func.coalesce(func.max(templates.c.position), 0), func.clock_timestamp()).where(_in_gallery)
_ENROL = insert(templates)


@dataclass(frozen=True)
class ReadPhoto:
    """All that was computed of one photo."""

    photo: PhotoRow
    faces: Sequence[Face]
    diameters: Diameters | None
    templates: Mapping[bytes, bytes]
    """By patch. A pile's are made later."""


def record_faces(connection: Connection, readings: Sequence[ReadPhoto], version: str) -> dict[int, bytes]:
    """Store the faces, and decide those that will not be searched. Returns their templates so far, by face.

    The caller holds `Lock.GROUPING` if any of the photos has been read before.
    """
    by_id = {each.photo.id: each for each in readings}
    known: dict[int, dict[int, Polygon]] = defaultdict(dict)
    for row in with_ids(connection, _WITHDRAW, by_id):
        known[row.photo_id][row.id] = row.polygon
    _write(connection, readings, known)
    earlier = {face_id for own in known.values() for face_id in own}
    unsearched, made = dict.fromkeys(earlier, NO_LONGER_FOUND), {}
    for row in sorted(with_ids(connection, _FOUND, by_id), key=lambda row: (row.photo_id, row.number)):
        reading = by_id[row.photo_id]
        face = reading.faces[row.number]
        if face.patch is None:
            reason = "; ".join(str(problem) for problem in face.problems if problem.blocking)
            unsearched[row.id] = Decision(None, Verdict.UNUSABLE, reason=reason)
        else:
            unsearched.pop(row.id, None)
            if reading.templates:
                made[row.id] = reading.templates[face.patch]
    decide(connection, unsearched)
    if lost := earlier & unsearched.keys():
        regroup(connection, lost)
    connection.execute(_SET_PHOTOS, {"ids": list(by_id), "version": version})
    return made


def enrol(
    connection: Connection, pipeline: Pipeline, made: Mapping[int, bytes], is_piece: bool = False
) -> None:
    """Gives the faces the gallery's next positions, in their order."""
    if not made:
        return
    version = {"version": pipeline.version}
    enrolled = set(connection.scalars(_ENROLLED, version | {"ids": list(made)}))
    rows = [
        version | {"face_id": face_id, "data": data, "embedding": pipeline.method.embedding(data)}
        for face_id, data in made.items()
        if face_id not in enrolled
    ]
    if rows:
        # Held until the commit, so whoever can see a position can see every position before it.
        hold(connection, Lock.GALLERY)
        last, now = connection.execute(_LAST, version).one()
        common = {"enrolled_at": now, "found_from": INCOMPLETE if is_piece else None}
        connection.execute(_ENROL, [row | common | {"position": at} for at, row in enumerate(rows, last + 1)])


def complete_pile(connection: Connection, photo_id: int, version: str) -> None:
    """From here on it is searched for, and found, as if all its faces had been enrolled just now."""
    hold(connection, Lock.GALLERY)
    last, _ = connection.execute(_LAST, {"version": version}).one()
    own = templates.c.face_id.in_(select(faces.c.id).where(faces.c.photo_id == photo_id))
    waiting = own & (templates.c.version == version) & (templates.c.found_from == INCOMPLETE)
    connection.execute(update(templates).where(waiting).values(found_from=last + 1))


def _write(
    connection: Connection, readings: Sequence[ReadPhoto], known: Mapping[int, Mapping[int, Polygon]]
) -> None:
    new, again = [], []
    for reading in readings:
        photo_id, diameters = reading.photo.id, reading.diameters
        known_as = pair_faces(known.get(photo_id, {}), [face.polygon for face in reading.faces])
        for number, face in enumerate(reading.faces):
            values = {
                "number": number,
                "polygon": face.polygon,
                "confidence": face.confidence,
                "problems": [asdict(problem) for problem in face.problems],
                "patch_sha256": face.patch and sha256_of(face.patch),
                "clarity": face.clarity,
                "spare_of": None,
                "matchable": face.patch is not None,
                "diameter_mm": diameters and diameters.millimetres[number],
                "scaled_by": diameters and diameters.scaled_by,
            }
            if number in known_as:
                again.append(values | {"face": known_as[number]})
            else:
                new.append(values | {"photo_id": photo_id, "own_log": new_log_id()})
    for statement, rows in ((_UPDATE, again), (_INSERT, new)):
        if rows:
            connection.execute(statement, rows)

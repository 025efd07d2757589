"""The first half of a search by photo: from the photo to templates."""

from sqlalchemy import Connection

from endgrain.backend import Backend
from endgrain.custody.lookup import Task, Values, serve_lookups
from endgrain.db.database import AnyRow
from endgrain.vision.faces import find_faces
from endgrain.vision.template import make_templates


def register(backend: Backend) -> None:
    serve_lookups(backend, Task.DESCRIBE, describe)


def describe(_: Connection, lookup: AnyRow) -> Values:
    found = find_faces(bytes(lookup.photo))
    patches = [face.patch for face in found if face.patch]
    faces = [
        {
            "polygon": face.polygon,
            "reason": "; ".join(str(each) for each in face.problems if each.blocking) or None,
        }
        for face in found
    ]
    return {"faces": faces, "templates": make_templates(patches) if patches else [], "finished": not patches}

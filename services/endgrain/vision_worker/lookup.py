"""The first half of a search by photo: from the photo to templates."""

from functools import partial

from sqlalchemy import Connection

from endgrain.backend import Backend
from endgrain.custody.answers.lookup import Task, Values, serve_lookups
from endgrain.db.database import AnyRow


def register(backend: Backend) -> None:
    serve_lookups(backend, Task.DESCRIBE, partial(describe, backend))


def describe(backend: Backend, connection: Connection, lookup: AnyRow) -> Values:
    pipeline = backend.in_service.pipeline(connection)
    found = pipeline.find_faces(bytes(lookup.photo))
    patches = [face.patch for face in found if face.patch]
    faces = [
        {
            "polygon": face.polygon,
            "version": pipeline.version,
            "reason": "; ".join(str(each) for each in face.problems if each.blocking) or None,
        }
        for face in found
    ]
    return {
        "faces": faces,
        "templates": pipeline.make_templates(patches) if patches else [],
        "finished": not patches,
    }

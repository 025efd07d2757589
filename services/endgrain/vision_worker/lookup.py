"""The first half of a search by photo: from the photo to templates."""

from endgrain.custody.answers.lookup import DESCRIBE, Lookup, Sought
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.running.yielding import yielding
from endgrain.servers.backend import Backend


def register(backend: Backend) -> None:
    def answer(key: str) -> bytes:
        return yielding(describe, backend, backend.broker.borrowed(key)).model_dump_json().encode()

    backend.broker.answer(DESCRIBE, answer)


def describe(backend: Backend, photo: bytes) -> Lookup:
    with backend.database.connect() as connection:
        pipeline = backend.in_service.pipeline(connection)
    try:
        found = pipeline.find_faces(photo)
    except UnreadablePhoto as error:
        return Lookup(version=pipeline.version, refusal=str(error))
    patches = [face.patch for face in found if face.patch]
    made = dict(zip(patches, pipeline.make_templates(patches) if patches else [], strict=True))
    seconds = backend.settings.task_seconds
    faces = [
        Sought(
            polygon=face.polygon,
            reason="; ".join(str(each) for each in face.problems if each.blocking) or None,
            template_key=backend.broker.lend(made[face.patch], seconds) if face.patch else None,
        )
        for face in found
    ]
    return Lookup(version=pipeline.version, faces=faces)

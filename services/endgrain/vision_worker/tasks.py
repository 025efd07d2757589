"""From originals to faces, and to templates in the gallery."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise

from sqlalchemy import Connection, bindparam, exists, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import Stage
from endgrain.custody.answers.measuring import diameters_of, dimensions_of
from endgrain.db.custody_tables import former_patches
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.locks import Lock, hold, share_patches
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import faces, jobs, photos, templates
from endgrain.imaging.decode import FIRST_SIDE, decode
from endgrain.loads.terms import Dimensions
from endgrain.pipelines import Pipeline
from endgrain.queues.steps import Step, Urgency
from endgrain.running.yielding import yielding, yielding_threads
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, sha256_of
from endgrain.vision_worker.storing import ReadPhoto, complete_pile, enrol, record_faces
from endgrain.vision_worker.successors import as_aimed_at, with_former_subject
from endgrain.workers.batch import Batch, NextSteps

STORE_CALLS = 4
PIECE_FACES = 24
"""A photo with more usable faces is a pile, and is described so many at a time. The next frame of the line
may have to wait while a matcher indexes them, for about 3 ms each."""

_PHOTOS = select(photos).where(among(photos.c.id, IDS))
_FIRST = select(*faces.c["polygon", "problems"]).where(
    faces.c.photo_id == bindparam("photo"), faces.c.number == 0
)
_TRIES = select(jobs.c.attempts).where(jobs.c.photo_id == bindparam("photo"))
_UNDESCRIBED = (
    select(*faces.c["id", "patch_sha256"])
    .where(faces.c.photo_id == bindparam("photo"), faces.c.matchable)
    .where(~exists().where(templates.c.face_id == faces.c.id, templates.c.version == bindparam("version")))
    .order_by(faces.c.number)
)


class Vision:
    """All the computing comes before the first write, so that no lock is held through it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._line_calls = ThreadPoolExecutor(STORE_CALLS)

    def read(self, connection: Connection, batch: Batch) -> NextSteps:
        pipeline = self._backend.in_service.pipeline(connection)
        rows = {row.id: row for row in with_ids(connection, _PHOTOS, batch.photo_ids)}
        # A job may have begun just after its photo was erased.
        following: dict[int, Step | None] = {key: None for key, row in rows.items() if row.sha256 is None}
        batch = replace(batch, photo_ids=[key for key in batch.photo_ids if key not in following])
        seen_before = [row.id for row in rows.values() if row.version]
        given = dimensions_of(connection, seen_before) if seen_before else {}
        look = partial(self._look, connection, pipeline, batch, rows, given)
        if batch.urgency is Urgency.CAMERA:
            readings = look(self._line_calls)
        else:
            readings = yielding(look, yielding_threads(STORE_CALLS))
        if seen_before:
            hold(connection, Lock.GROUPING)
            latest = dimensions_of(connection, seen_before)  # a person may have given a scale meanwhile
            following |= {key: Step.SEGMENT for key in seen_before if latest.get(key) != given.get(key)}
            readings = [each for each in readings if each.photo.id not in following]
        enrol(connection, pipeline, record_faces(connection, readings, pipeline.version))
        return following | {each.photo.id: _after(each) for each in readings}

    def describe(self, connection: Connection, batch: Batch) -> NextSteps:
        """One piece of one pile. A matcher then indexes it, and sends the pile back if it has more."""
        pipeline, store = self._backend.in_service.pipeline(connection), self._backend.store
        [photo] = with_ids(connection, _PHOTOS, batch.photo_ids[:1])
        if photo.version != pipeline.version:  # the models have changed, or release 0.1.0 left the job
            return {photo.id: Step.SEGMENT}
        left = connection.execute(_UNDESCRIBED, {"photo": photo.id, "version": photo.version}).all()
        piece = {face.id: face.patch_sha256 for face in left[:PIECE_FACES]}
        patches = yielding_threads(STORE_CALLS).map(partial(store.get, Shelf.PATCHES), piece.values())
        made = yielding(pipeline.make_templates, list(patches)) if piece else []
        enrol(connection, pipeline, dict(zip(piece, made, strict=True)), is_piece=True)
        if len(left) <= PIECE_FACES:
            complete_pile(connection, photo.id, pipeline.version)
        return {photo.id: Step.MATCH}

    def _look(
        self,
        connection: Connection,
        pipeline: Pipeline,
        batch: Batch,
        rows: Mapping[int, PhotoRow],
        given: Mapping[int, Dimensions],
        calls: ThreadPoolExecutor,
    ) -> list[ReadPhoto]:
        readings, storing = [], []
        for photo, original in self._originals(batch, rows, calls):
            first = decode(original, FIRST_SIDE)
            found = pipeline.find_faces(original, Stage(photo.stage), first)
            if photo.version:
                found = with_former_subject(found, connection.execute(_FIRST, {"photo": photo.id}).first())
            if photo.camera:  # nobody aims it, and its logs pass anywhere in the frame
                found = list(map(as_aimed_at, found))
            patches = [face.patch for face in found if face.patch]
            self._announce(connection, photo.id, patches)
            storing += [calls.submit(self._backend.store.put, Shelf.PATCHES, patch) for patch in patches]
            described = patches if len(patches) <= PIECE_FACES else []
            made = pipeline.make_templates(described) if described else []
            diameters = diameters_of(
                photo, [face.polygon for face in found], original, given.get(photo.id), first
            )
            readings.append(ReadPhoto(photo, found, diameters, dict(zip(described, made, strict=True))))
        for call in storing:
            call.result()
        return readings

    def _announce(self, connection: Connection, photo_id: int, patches: list[bytes]) -> None:
        """Before they are stored. A photo that keeps failing never records them, yet can be erased."""
        if hashes := [sha256_of(patch) for patch in patches]:
            share_patches(connection, hashes)
            tries = connection.scalar(_TRIES, {"photo": photo_id}) or 0
            if tries >= min(2, self._backend.settings.max_attempts):  # a first try is spared the cost
                with self._backend.database.transaction() as apart:
                    rows = [{"photo_id": photo_id, "sha256": each} for each in hashes]
                    apart.execute(insert(former_patches).on_conflict_do_nothing(), rows)

    def _originals(
        self, batch: Batch, rows: Mapping[int, PhotoRow], calls: ThreadPoolExecutor
    ) -> Iterator[tuple[PhotoRow, bytes]]:
        """Each is fetched while the one before it is worked on."""
        get, after = self._backend.store.get, dict(pairwise(batch.photo_ids))
        fetch = lru_cache(2)(lambda key: calls.submit(get, Shelf.ORIGINALS, str(rows[key].sha256)))
        for photo_id in batch:
            original = fetch(photo_id).result()
            if photo_id in after:
                fetch(after[photo_id])
            yield rows[photo_id], original


def _after(reading: ReadPhoto) -> Step | None:
    if reading.templates:
        return Step.MATCH
    return Step.EMBED if any(face.patch for face in reading.faces) else None

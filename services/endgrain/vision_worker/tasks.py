"""From originals to faces, and to templates in the gallery."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise

from sqlalchemy import Connection, select

from endgrain.basics.domain import Stage
from endgrain.custody.answers.measuring import diameters_of, dimensions_of
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.locks import Lock, hold
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import photos
from endgrain.imaging.decode import FIRST_SIDE, decode
from endgrain.queues.steps import Step
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf
from endgrain.vision_worker.storing import ReadPhoto, enrol, record_faces
from endgrain.workers.batch import Batch, NextSteps

STORE_CALLS = 4

_PHOTOS = select(photos).where(among(photos.c.id, IDS))


class Vision:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._calls = ThreadPoolExecutor(STORE_CALLS)

    def read(self, connection: Connection, batch: Batch) -> NextSteps:
        """All the computing comes before the first write, so that no lock is held through it."""
        pipeline, store = self._backend.in_service.pipeline(connection), self._backend.store
        rows = {row.id: row for row in with_ids(connection, _PHOTOS, batch.photo_ids)}
        seen_before = [row.id for row in rows.values() if row.version]
        given = dimensions_of(connection, seen_before) if seen_before else {}
        readings, storing = [], []
        for photo, original in self._originals(batch, rows):
            first = decode(original, FIRST_SIDE)
            found = pipeline.find_faces(original, Stage(photo.stage), first)
            patches = [face.patch for face in found if face.patch]
            storing += [self._calls.submit(store.put, Shelf.PATCHES, patch) for patch in patches]
            made = pipeline.make_templates(patches) if patches else []
            diameters = diameters_of(
                photo, [face.polygon for face in found], original, given.get(photo.id), first
            )
            readings.append(ReadPhoto(photo, found, diameters, dict(zip(patches, made, strict=True))))
        for call in storing:
            call.result()
        following: dict[int, Step | None] = {}
        if seen_before:
            hold(connection, Lock.GROUPING)
            latest = dimensions_of(connection, seen_before)  # a person may have given a scale meanwhile
            following = {key: Step.SEGMENT for key in seen_before if latest.get(key) != given.get(key)}
            readings = [each for each in readings if each.photo.id not in following]
        enrol(connection, pipeline, record_faces(connection, readings, pipeline.version))
        return following | {each.photo.id: Step.MATCH if each.templates else None for each in readings}

    def _originals(self, batch: Batch, rows: Mapping[int, PhotoRow]) -> Iterator[tuple[PhotoRow, bytes]]:
        """Each is fetched while the one before it is worked on."""
        get, after = self._backend.store.get, dict(pairwise(batch.photo_ids))
        fetch = lru_cache(2)(lambda key: self._calls.submit(get, Shelf.ORIGINALS, str(rows[key].sha256)))
        for photo_id in batch:
            original = fetch(photo_id).result()
            if photo_id in after:
                fetch(after[photo_id])
            yield rows[photo_id], original

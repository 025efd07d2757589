"""From originals to faces, and to templates in the gallery."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import Stage
from endgrain.custody.answers.measuring import diameters_of, dimensions_of
from endgrain.db.custody_tables import former_patches
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.locks import Lock, hold, share_patches
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import jobs, photos
from endgrain.imaging.decode import FIRST_SIDE, decode
from endgrain.queues.steps import Step
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, sha256_of
from endgrain.vision_worker.storing import ReadPhoto, enrol, record_faces
from endgrain.workers.batch import Batch, NextSteps

STORE_CALLS = 4

_PHOTOS = select(photos, jobs.c.attempts).join(jobs).where(among(photos.c.id, IDS))


class Vision:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._calls = ThreadPoolExecutor(STORE_CALLS)

    def read(self, connection: Connection, batch: Batch) -> NextSteps:
        """All the computing comes before the first write, so that no other worker waits through it."""
        pipeline, store = self._backend.in_service.pipeline(connection), self._backend.store
        rows = {row.id: row for row in with_ids(connection, _PHOTOS, batch.photo_ids)}
        # A job may have begun just after its photo was erased.
        following: dict[int, Step | None] = {key: None for key, row in rows.items() if row.sha256 is None}
        batch = replace(batch, photo_ids=[key for key in batch.photo_ids if key not in following])
        seen_before = [row.id for row in rows.values() if row.version]
        given = dimensions_of(connection, seen_before) if seen_before else {}
        readings, storing = [], []
        for photo, original in self._originals(batch, rows):
            first = decode(original, FIRST_SIDE)
            found = pipeline.find_faces(original, Stage(photo.stage), first)
            patches = [face.patch for face in found if face.patch]
            self._announce(connection, photo.id, patches, is_retry=rows[photo.id].attempts > 1)
            storing += [self._calls.submit(store.put, Shelf.PATCHES, patch) for patch in patches]
            made = pipeline.make_templates(patches) if patches else []
            diameters = diameters_of(
                photo, [face.polygon for face in found], original, given.get(photo.id), first
            )
            readings.append(ReadPhoto(photo, found, diameters, dict(zip(patches, made, strict=True))))
        for call in storing:
            call.result()
        if seen_before:
            hold(connection, Lock.GROUPING)
            latest = dimensions_of(connection, seen_before)  # a person may have given a scale meanwhile
            following |= {key: Step.SEGMENT for key in seen_before if latest.get(key) != given.get(key)}
            readings = [each for each in readings if each.photo.id not in following]
        enrol(connection, pipeline, record_faces(connection, readings, pipeline.version))
        return following | {each.photo.id: Step.MATCH if each.templates else None for each in readings}

    def _announce(self, connection: Connection, photo_id: int, patches: list[bytes], is_retry: bool) -> None:
        """Before they are stored. A photo that keeps failing never records them, yet can be erased."""
        if hashes := [sha256_of(patch) for patch in patches]:
            share_patches(connection, hashes)
            if is_retry:
                with self._backend.database.transaction() as apart:
                    rows = [{"photo_id": photo_id, "sha256": each} for each in hashes]
                    apart.execute(insert(former_patches).on_conflict_do_nothing(), rows)

    def _originals(self, batch: Batch, rows: Mapping[int, PhotoRow]) -> Iterator[tuple[PhotoRow, bytes]]:
        """Each is fetched while the one before it is worked on."""
        get, after = self._backend.store.get, dict(pairwise(batch.photo_ids))
        fetch = lru_cache(2)(lambda key: self._calls.submit(get, Shelf.ORIGINALS, str(rows[key].sha256)))
        for photo_id in batch:
            original = fetch(photo_id).result()
            if photo_id in after:
                fetch(after[photo_id])
            yield rows[photo_id], original

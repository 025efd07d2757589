"""One matcher's copy of the gallery, keyed by position."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from endgrain.arrays import Array
from endgrain.db.database import Database, among
from endgrain.db.embeddings import nearest
from endgrain.db.tables import templates
from endgrain.matcher.saved import resume_gallery, save_gallery
from endgrain.matching.gallery import Gallery
from endgrain.matching.method import SHORTLIST, Index
from endgrain.pipelines import Pipeline

PAGE = 100
SAVE_EVERY = 500


class StoredGallery(ABC):
    def __init__(self, database: Database, pipeline: Pipeline) -> None:
        self.version, self._database = pipeline.version, database
        self._this_version = templates.c.version == self.version
        self._templates = select(templates.c.position, templates.c.data).where(self._this_version)
        self._gallery = Gallery(self._load, pipeline.method)

    @abstractmethod
    def up_to(self, connection: Connection, position: int, seconds: float) -> Gallery | None:
        """The gallery, holding every template up to this position; None if that needs more than `seconds`."""

    def faces_at(self, connection: Connection, positions: set[int]) -> dict[int, int]:
        rows = connection.execute(
            select(templates.c.position, templates.c.face_id).where(
                self._this_version, among(templates.c.position, positions)
            )
        )
        return {row.position: row.face_id for row in rows}

    def _load(self, positions: Sequence[int]) -> dict[int, bytes]:
        with self._database.connect() as connection:
            rows = connection.execute(self._templates.where(among(templates.c.position, map(int, positions))))
            return {row.position: bytes(row.data) for row in rows}


class GalleryInMemory(StoredGallery):
    def __init__(self, database: Database, pipeline: Pipeline, folder: Path) -> None:
        super().__init__(database, pipeline)
        self._folder = folder
        resume_gallery(self._gallery, folder, self._fingerprint)
        self._position = self._saved_at = len(self._gallery)

    def up_to(self, connection: Connection, position: int, seconds: float) -> Gallery | None:
        deadline = time.monotonic() + seconds
        while self._position < position:
            last = min(self._position + PAGE, position)
            page = self._templates.where(templates.c.position.between(self._position + 1, last))
            for row in connection.execute(page.order_by(templates.c.position)):
                self._gallery.add(row.position, bytes(row.data))
            self._position = last
            if last < position and time.monotonic() > deadline:
                return None
        if self._position - self._saved_at >= SAVE_EVERY:
            save_gallery(self._gallery, self._folder, self._fingerprint)
            self._saved_at = self._position
        return self._gallery

    def _fingerprint(self, position: int) -> str | None:
        data = self._load([position]).get(position)
        return None if data is None else hashlib.sha256(self.version.encode() + data).hexdigest()


class GalleryInPostgres(StoredGallery, Index[Array]):
    """For templates that are vectors. It is its own index, which pgvector keeps up to date."""

    def __init__(self, database: Database, pipeline: Pipeline) -> None:
        super().__init__(database, pipeline)
        self._gallery.indexes = dict.fromkeys(pipeline.method.bases, self)

    def up_to(self, connection: Connection, position: int, seconds: float) -> Gallery:
        self._gallery.keys.update(range(len(self._gallery) + 1, position + 1))
        return self._gallery

    def add(self, key: int, template: Array) -> None:
        """The vision worker has stored it."""

    def shortlist(self, template: Array, below: int, exclude: Collection[int]) -> list[int]:
        with self._database.transaction() as connection:
            return nearest(connection, self.version, template.tolist(), below, exclude, SHORTLIST)


def open_gallery(database: Database, pipeline: Pipeline, folder: Path) -> StoredGallery:
    if pipeline.method.embedding_width:
        return GalleryInPostgres(database, pipeline)
    return GalleryInMemory(database, pipeline, folder)

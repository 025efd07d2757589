"""One matcher's copy of the gallery, keyed by position."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from endgrain.db.database import Database, among
from endgrain.db.tables import templates
from endgrain.matcher.saved import SavedGallery
from endgrain.matching.gallery import Gallery
from endgrain.vision import version

PAGE = 100
SAVE_EVERY = 500


class GalleryCache:
    def __init__(self, database: Database, folder: Path) -> None:
        self._folder = folder
        self._database = database
        self._this_version = templates.c.version == version.TEMPLATE_VERSION
        self._templates = select(templates.c.position, templates.c.data).where(self._this_version)
        self._gallery = SavedGallery(self._load)
        self._gallery.resume(folder, self._fingerprint)
        self._position = self._saved_at = len(self._gallery)

    def up_to(self, connection: Connection, position: int, seconds: float) -> Gallery | None:
        """The gallery, holding every template up to this position; None if that needs more than `seconds`."""
        deadline = time.monotonic() + seconds
        while self._position < position:
            last = min(self._position + PAGE, position)
            page = self._templates.where(templates.c.position.between(self._position + 1, last))
            for row in connection.execute(page.order_by(templates.c.position)):
                self._gallery.add(row.position, row.data)
            self._position = last
            if last < position and time.monotonic() > deadline:
                return None
        if self._position - self._saved_at >= SAVE_EVERY:
            self._gallery.save(self._folder, self._fingerprint)
            self._saved_at = self._position
        return self._gallery

    def faces_at(self, connection: Connection, positions: set[int]) -> dict[int, int]:
        rows = connection.execute(
            select(templates.c.position, templates.c.face_id).where(
                self._this_version, among(templates.c.position, positions)
            )
        )
        return {row.position: row.face_id for row in rows}

    def _fingerprint(self, position: int) -> str | None:
        data = self._load([position]).get(position)
        return None if data is None else hashlib.sha256(version.TEMPLATE_VERSION.encode() + data).hexdigest()

    def _load(self, positions: Sequence[int]) -> dict[int, bytes]:
        with self._database.connect() as connection:
            rows = connection.execute(self._templates.where(among(templates.c.position, map(int, positions))))
            return {row.position: row.data for row in rows}

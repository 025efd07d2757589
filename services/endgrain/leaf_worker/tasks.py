"""Naming a leaf with whichever model is active."""

import gc
from dataclasses import asdict
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select, update

from endgrain.backend import Backend
from endgrain.db.tables import leaves, photos
from endgrain.queues.leaf_models import active_model
from endgrain.starting import importing
from endgrain.storage import Shelf

if TYPE_CHECKING:
    from endgrain.leaves.model import LeafModel


class LeafNamer:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._model: LeafModel | None = None

    def name(self, connection: Connection, photo_id: int) -> None:
        active = active_model(connection)
        if self._model is None or self._model.version != active.version:
            self._model = None  # or the next imports would pin it in memory
            gc.collect()
            self._model = self._load(active.sha256)
        sha256 = connection.execute(select(photos.c.sha256).where(photos.c.id == photo_id)).scalar_one()
        [answer] = self._model.classify([self._backend.store.get(Shelf.ORIGINALS, sha256)])
        connection.execute(
            update(leaves)
            .where(leaves.c.photo_id == photo_id)
            .values(version=active.version, answer=asdict(answer))
        )

    def _load(self, sha256: str) -> "LeafModel":
        """Torch is imported here, so a site that sends no leaves never pays for it."""
        with importing():
            from endgrain.leaves.model import LeafModel
            from endgrain.vision import runtime

        runtime.configure(self._backend.settings.device, self._backend.settings.threads)
        return LeafModel.from_bytes(self._backend.store.get(Shelf.LEAF_MODELS, sha256))

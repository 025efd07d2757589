"""Naming a leaf with whichever model is active."""

from dataclasses import asdict

from sqlalchemy import Connection, select, update

from endgrain.db.tables import leaves, photos
from endgrain.leaf_worker.models import Models
from endgrain.queues.leaf_models import active_model
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf


class LeafNamer:
    def __init__(self, backend: Backend, models: Models) -> None:
        self._backend, self._models = backend, models

    def name(self, connection: Connection, photo_id: int) -> None:
        model = self._models.stored(connection, active_model(connection).version)
        sha256 = connection.execute(select(photos.c.sha256).where(photos.c.id == photo_id)).scalar_one()
        [answer] = model.classify([self._backend.store.get(Shelf.ORIGINALS, sha256)])
        this = update(leaves).where(leaves.c.photo_id == photo_id)
        connection.execute(this.values(version=model.version, answer=asdict(answer)))

"""Loading leaf models. Torch is imported only here, so a site that sends no leaves never pays for it."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from endgrain.db.tables import leaf_models
from endgrain.leaves.recipe import Recipe
from endgrain.running.starting import importing
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf
from endgrain.vision import placement

if TYPE_CHECKING:
    from endgrain.leaves.backbones.base import Backbone
    from endgrain.leaves.model import LeafModel


class Models:
    """It keeps the one that was last asked for."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._model: LeafModel | None = None
        self._is_started = False

    def stored(self, connection: Connection, version: str) -> "LeafModel":
        if self._model is None or self._model.version != version:
            self._start()
            from endgrain.leaves.model import LeafModel

            stored = select(leaf_models.c.sha256).where(leaf_models.c.version == version)
            data = self._backend.store.get(Shelf.LEAF_MODELS, connection.execute(stored).scalar_one())
            self._model = LeafModel.from_bytes(data)
        return self._model

    def backbone(self) -> "Backbone":
        self._start()
        from endgrain.leaves.backbones import backbone_for

        return backbone_for(Recipe())

    def _start(self) -> None:
        if not self._is_started:
            with importing():
                import endgrain.leaves.model  # noqa: F401
                from endgrain.vision import runtime

            runtime.configure(placement.requested, self._backend.settings.threads)
            self._is_started = True

"""Putting a site's settings and models in service, and loading them again in its workers."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, Connection, insert, select

from endgrain.db.embeddings import make_searchable
from endgrain.db.locks import Lock, hold
from endgrain.db.setup import Setup, current_setup, save_setup
from endgrain.db.tables import models, setups
from endgrain.domain import PipelineName
from endgrain.models import Card, Model, Role, models_in
from endgrain.pipelines import DEFAULT, PIPELINES, Pipeline
from endgrain.settings import Settings
from endgrain.storage import Shelf

if TYPE_CHECKING:
    from endgrain.backend import Backend

COPIED = {"gallery_parts", "live_days", "wrong_link_chance"}


class InService:
    """One process's copy. Its networks stay loaded for as long as they are in service."""

    def __init__(self, backend: "Backend") -> None:
        self._backend = backend
        self._loaded: tuple[tuple[str | None, ...], Pipeline] = (DEFAULT.name, None, None), DEFAULT

    def current(self, connection: Connection) -> tuple[Setup, Pipeline]:
        setup = current_setup(connection)
        if (wanted := (setup.pipeline, setup.segmenter, setup.embedder)) != self._loaded[0]:
            chosen = self._registered(connection, models.c.version.in_([setup.segmenter, setup.embedder]))
            self._loaded = wanted, PIPELINES[PipelineName(setup.pipeline)](chosen)
        return setup, self._loaded[1]

    def pipeline(self, connection: Connection) -> Pipeline:
        return self.current(connection)[1]

    def follow(self, settings: Settings) -> None:
        """What the settings leave unset stays as it is."""
        with self._backend.database.transaction() as connection:
            hold(connection, Lock.MIGRATIONS)
            before = current_setup(connection)
            setup = replace(
                before, **settings.model_dump(include=COPIED, exclude_unset=True, exclude_none=True)
            )
            if settings.pipeline or settings.models:
                setup = self._with_models(connection, setup, settings)
            if setup != before:
                save_setup(connection, setup)

    def _with_models(self, connection: Connection, setup: Setup, settings: Settings) -> Setup:
        """A model that the pipeline keeps and ENDGRAIN_MODELS lacks is the one that it last had."""
        name = settings.pipeline or PipelineName(setup.pipeline)
        given = models_in(settings.models, name)
        last = select(*setups.c["segmenter", "embedder"]).where(setups.c.pipeline == name)
        had = connection.execute(last.order_by(setups.c.id.desc()).limit(1)).one_or_none() or ()
        earlier = self._registered(connection, models.c.version.in_(list(had)))
        chosen = {role: earlier[role] for role in PIPELINES[name].keeps if role in earlier} | given
        pipeline = PIPELINES[name](chosen)
        for model in pipeline.models.values():
            self.register(connection, model)
        if width := pipeline.method.embedding_width:
            make_searchable(connection, width)
        segmenter, embedder = (
            pipeline.models[role].version if role in pipeline.models else None for role in Role
        )
        return replace(setup, pipeline=name, segmenter=segmenter, embedder=embedder)

    def register(self, connection: Connection, model: Model) -> None:
        if connection.scalar(select(models.c.version).where(models.c.version == model.version)) is None:
            sha256 = self._backend.store.put(Shelf.MODELS, model.read())
            card = model.card.model_dump(mode="json")
            connection.execute(insert(models).values(version=model.version, sha256=sha256, card=card))

    def _registered(self, connection: Connection, which: ColumnElement[bool]) -> dict[Role, Model]:
        found = {}
        for row in connection.execute(select(models).where(which)):
            card = Card.model_validate(row.card)
            found[card.role] = Model(
                row.sha256, card, partial(self._backend.store.get, Shelf.MODELS, row.sha256)
            )
        return found

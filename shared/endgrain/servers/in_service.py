"""Putting a site's settings and models in service, and loading them again in its workers."""

from dataclasses import replace
from functools import partial

from sqlalchemy import ColumnElement, Connection, insert, select

from endgrain.basics.domain import PipelineName
from endgrain.db.database import Database
from endgrain.db.embeddings import make_searchable
from endgrain.db.locks import Lock, hold
from endgrain.db.shared_settings import SharedSettings, current_settings, save_settings
from endgrain.db.tables import models, setups
from endgrain.pipelines import DEFAULT, PIPELINES, Pipeline
from endgrain.running.settings import Settings
from endgrain.servers.storage import ObjectStore, Shelf
from endgrain.vision.model_files import Model, ModelCard, ModelKind, models_in

COPIED = {"gallery_parts", "live_days", "wrong_link_chance"}


class InService:
    """One process's copy. Its networks stay loaded for as long as they are in service."""

    def __init__(self, database: Database, store: ObjectStore) -> None:
        self._database, self._store = database, store
        self._loaded: tuple[tuple[str | None, ...], Pipeline] = (DEFAULT.name, None, None), DEFAULT

    def current(self, connection: Connection) -> tuple[SharedSettings, Pipeline]:
        setup = current_settings(connection)
        if (wanted := (setup.pipeline, setup.segmenter, setup.embedder)) != self._loaded[0]:
            chosen = self._registered(connection, models.c.version.in_([setup.segmenter, setup.embedder]))
            self._loaded = wanted, PIPELINES[PipelineName(setup.pipeline)](chosen)
        return setup, self._loaded[1]

    def pipeline(self, connection: Connection) -> Pipeline:
        return self.current(connection)[1]

    def follow(self, settings: Settings) -> None:
        """What the settings leave unset stays as it is."""
        with self._database.transaction() as connection:
            hold(connection, Lock.MIGRATIONS)
            before = current_settings(connection)
            setup = replace(
                before, **settings.model_dump(include=COPIED, exclude_unset=True, exclude_none=True)
            )
            if settings.pipeline or settings.models:
                setup = self._with_models(connection, setup, settings)
            if setup != before:
                save_settings(connection, setup)

    def _with_models(
        self, connection: Connection, setup: SharedSettings, settings: Settings
    ) -> SharedSettings:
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
            pipeline.models[role].version if role in pipeline.models else None for role in ModelKind
        )
        return replace(setup, pipeline=name, segmenter=segmenter, embedder=embedder)

    def register(self, connection: Connection, model: Model) -> None:
        if connection.scalar(select(models.c.version).where(models.c.version == model.version)) is None:
            sha256 = self._store.put(Shelf.MODELS, model.read())
            card = model.card.model_dump(mode="json")
            connection.execute(insert(models).values(version=model.version, sha256=sha256, card=card))

    def _registered(self, connection: Connection, which: ColumnElement[bool]) -> dict[ModelKind, Model]:
        found = {}
        for row in connection.execute(select(models).where(which)):
            card = ModelCard.model_validate(row.card)
            found[card.role] = Model(row.sha256, card, partial(self._store.get, Shelf.MODELS, row.sha256))
        return found

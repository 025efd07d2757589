"""Which pipeline and models a site runs. Postgres holds the choice, so no two workers can differ."""

from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, Connection, insert, select

from endgrain.db.choice import LATEST_CHOICE
from endgrain.db.embeddings import make_searchable
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import models, pipelines
from endgrain.domain import PipelineName
from endgrain.models import Card, Model, Role, models_in
from endgrain.pipelines import DEFAULT, PIPELINES, Pipeline
from endgrain.storage import Shelf

if TYPE_CHECKING:
    from endgrain.backend import Backend


class InService:
    """One process's copy. Its networks stay loaded for as long as the choice stands."""

    def __init__(self, backend: "Backend") -> None:
        self._backend = backend
        self._choice: int | None = None
        self._pipeline: Pipeline = DEFAULT

    def pipeline(self, connection: Connection) -> Pipeline:
        choice = connection.execute(LATEST_CHOICE).one_or_none()
        if choice is not None and choice.id != self._choice:
            chosen = models.c.version.in_([choice.segmenter, choice.embedder])
            self._pipeline = PIPELINES[choice.name](self._registered(connection, chosen))
            self._choice = choice.id
        return self._pipeline

    def follow_settings(self) -> None:
        """Registers the models in ENDGRAIN_MODELS, and puts them and ENDGRAIN_PIPELINE in service.

        A model that the pipeline needs and the folder lacks is the latest one that was registered.
        """
        settings = self._backend.settings
        if settings.pipeline is None and settings.models is None:
            return
        kind = PIPELINES[settings.pipeline or PipelineName.DEFAULT]
        given = models_in(settings.models, kind.name)
        with self._backend.database.transaction() as connection:
            hold(connection, Lock.MIGRATIONS)
            earlier = self._registered(connection, models.c.card["pipeline"].astext == kind.name)
            chosen = {role: earlier[role] for role in kind.needs if role in earlier} | given
            pipeline = kind(chosen)
            pipeline.check()
            for model in given.values():
                self._register(connection, model)
            if width := pipeline.method.embedding_width:
                make_searchable(connection, width)
            versions = {role.value: chosen[role].version if role in chosen else None for role in Role}
            latest = connection.execute(LATEST_CHOICE).one_or_none()
            if latest is None or (latest.name, latest.segmenter, latest.embedder) != (
                kind.name,
                *versions.values(),
            ):
                connection.execute(insert(pipelines).values(name=kind.name, **versions))

    def _register(self, connection: Connection, model: Model) -> None:
        if connection.scalar(select(models.c.version).where(models.c.version == model.version)) is None:
            sha256 = self._backend.store.put(Shelf.MODELS, model.read())
            card = model.card.model_dump(mode="json")
            connection.execute(insert(models).values(version=model.version, sha256=sha256, card=card))

    def _registered(self, connection: Connection, which: ColumnElement[bool]) -> dict[Role, Model]:
        """The latest in each role."""
        found = {}
        for row in connection.execute(select(models).where(which).order_by(models.c.registered_at)):
            card = Card.model_validate(row.card)
            found[card.role] = Model(
                row.sha256, card, partial(self._backend.store.get, Shelf.MODELS, row.sha256)
            )
        return found

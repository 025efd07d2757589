"""Doing a training in short turns, so that leaves are still named meanwhile and a crash loses little."""

import time
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.db.database import AnyRow
from endgrain.db.tables import leaf_lessons, leaf_models, leaf_trainings, photos
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.leaf_worker.models import Models
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.format import describe_model
from endgrain.queues.jobs import WORKER_DIED
from endgrain.queues.leaf_models import active_model_or_none, species_of
from endgrain.queues.leaf_trainings import IS_OPEN, LESSONS, UNCLAIMED, wake_teacher
from endgrain.servers.backend import Backend
from endgrain.servers.storage import DamagedObject, Shelf
from endgrain.vision.gpu_faults import is_gpu_fault
from endgrain.workers.attempt import is_blameless

if TYPE_CHECKING:
    from endgrain.leaves.backbones.base import Backbone
    from endgrain.leaves.collection import Specimen

TURN_SECONDS = 3


class Teacher:
    def __init__(self, backend: Backend, models: Models) -> None:
        self._backend, self._models = backend, models

    def take_turn(self) -> None:
        """It may be asked for twice. The try is counted first, in case it kills the worker."""
        with self._backend.database.transaction() as connection:
            if (training := connection.execute(UNCLAIMED).first()) is None:
                return
            if training.attempts >= self._backend.settings.max_attempts:
                _note(connection, training, finished_at=func.now())
                return
            _note(connection, training, attempts=training.attempts + 1, problem=WORKER_DIED)
        try:
            with self._backend.database.transaction() as connection:
                if connection.execute(UNCLAIMED.where(leaf_trainings.c.id == training.id)).first():
                    _note(connection, training, attempts=0, problem=None, **self._work(connection, training))
        except Exception as error:
            outcome = {"attempts": training.attempts} if is_blameless(error) else {"finished_at": func.now()}
            with self._backend.database.transaction() as connection:
                _note(connection, training, problem=storable(str(error) or type(error).__name__), **outcome)
            if is_gpu_fault(error) or not isinstance(error, EndgrainError):
                raise
        else:
            wake_teacher(self._backend.broker)

    def _work(self, connection: Connection, training: AnyRow) -> dict[str, Any]:
        base = self._models.stored(connection, training.base) if training.base else None
        backbone, earlier = (base.backbone, base.specimens()) if base else (self._models.backbone(), [])
        renamed = connection.scalar(select(leaf_models.c.renamed).filter_by(version=training.base)) or {}
        earlier = [replace(each, species=renamed.get(each.species, each.species)) for each in earlier]
        unread = LESSONS.where(leaf_lessons.c.read_by.is_distinct_from(backbone.name))
        deadline = time.monotonic() + TURN_SECONDS
        for lesson in connection.execute(unread).all():
            this = update(leaf_lessons).where(leaf_lessons.c.photo_id == lesson.photo_id)
            connection.execute(this.values(read_by=backbone.name, **self._read(lesson, backbone)))
            if time.monotonic() > deadline:
                return {}
        return self._fit(connection, backbone, earlier) | {"finished_at": func.now()}

    def _read(self, lesson: AnyRow, backbone: "Backbone") -> dict[str, Any]:
        from endgrain.leaves.collection import observed_with_copy

        try:
            photo = self._backend.store.get(Shelf.ORIGINALS, lesson.sha256)
            seen, copy = observed_with_copy(photo, backbone.observe)
        except (UnreadablePhoto, NoLeaf, DamagedObject) as error:
            return {"observation": None, "copy": None, "problem": storable(str(error))}
        return {
            "observation": seen.tolist(),
            "copy": None if copy is None else copy.tolist(),
            "problem": None,
        }

    def _fit(self, connection: Connection, backbone: "Backbone", earlier: list["Specimen"]) -> dict[str, Any]:
        """A species with too few photos waits for more, and does not hold the others up."""
        from endgrain.leaves.collection import Specimen, distinct, spelt_alike
        from endgrain.leaves.model import LeafModel

        readable = LESSONS.add_columns(photos.c.receipt, *leaf_lessons.c["observation", "copy"]).where(
            leaf_lessons.c.read_by == backbone.name, leaf_lessons.c.problem.is_(None)
        )
        taught = [
            Specimen(
                row.species,
                _name_of(row),
                np.array(row.observation, np.float32),
                row.copy and np.array(row.copy, np.float32),
            )
            for row in connection.execute(readable.order_by(leaf_lessons.c.photo_id))
        ]
        # The model that is added to may hold lessons that have since been changed, and their photos.
        ever_taught = select(leaf_lessons.c.photo_id, photos.c.receipt).join_from(leaf_lessons, photos)
        names = set(map(_name_of, connection.execute(ever_taught)))
        seen = {each.observation.tobytes() for each in taught}
        kept = [each for each in earlier if each.name not in names and each.observation.tobytes() not in seen]
        specimens = distinct(spelt_alike(kept + taught, species_of(active_model_or_none(connection))))
        counts, least = Counter(each.species for each in specimens), backbone.recipe.least_photos
        enough = [each for each in specimens if counts[each.species] >= least]
        if len({each.species for each in enough}) < 2:
            raise EndgrainError(f"At least two species need {least} different photos of a leaf each.")
        data = LeafModel.train(backbone, enough).to_bytes()
        facts, sha256 = describe_model(data), self._backend.store.put(Shelf.LEAF_MODELS, data)
        stored = {"version": facts["version"], "sha256": sha256, "species": facts["species"]}
        connection.execute(insert(leaf_models).values(**stored, activated_at=None).on_conflict_do_nothing())
        return {"version": facts["version"], "report": facts["report"]}


def _name_of(lesson: AnyRow) -> str:
    """Every organisation sees it, so it has no file name. The receipt tells two systems' ids apart."""
    return f"photo {lesson.photo_id} ({lesson.receipt.hex[:6]})"


def _note(connection: Connection, training: AnyRow, **values: Any) -> None:
    this = update(leaf_trainings).where(leaf_trainings.c.id == training.id, IS_OPEN)
    connection.execute(this.values(woken_at=func.clock_timestamp(), **values))

"""Teaching species: the photos that people have named, and the trainings that they ask for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.paging import Page, page_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.sql import newest_first
from endgrain.db.tables import leaf_lessons, leaf_trainings, photos
from endgrain.ingest.intake import Recorded, Values, insert_photo, record, refuse_erased, store_original
from endgrain.ingest.origin import tidy_name
from endgrain.queues.leaf_models import active_model
from endgrain.queues.leaf_trainings import LESSONS, is_forgotten, wake_teacher
from endgrain.queues.steps import LEAF_STAGE
from endgrain.servers.backend import Backend


@dataclass(frozen=True)
class Lesson:
    photo: int
    name: str
    species: str
    problem: str | None
    """Why the last training could not use it."""


@dataclass(frozen=True)
class TaughtSpecies:
    species: str
    photos: int
    unusable: int
    new: int
    """How many were added or corrected after the last training was asked for."""


@dataclass(frozen=True)
class Training:
    who: str
    asked_at: datetime
    finished_at: datetime | None
    problem: str | None
    version: str | None
    """Of the model that it made, which is stored and can be activated."""
    report: list[dict[str, Any]] | None


def receive_lesson(backend: Backend, data: bytes, name: str, species: str, who: str) -> int:
    species, values = _tidy(species), store_original(backend, lambda: data) | {"stage": LEAF_STAGE}

    def write(connection: Connection, values: Values) -> Recorded:
        if isinstance(sha256 := values.get("sha256"), str):
            values = values | refuse_erased(connection, sha256)
        if not values.get("sha256"):
            return insert_photo(connection, values), None
        photo_id = insert_photo(connection, values | {"status": PhotoStatus.DONE})
        teach(connection, photo_id, species, who)
        return photo_id, None

    return record(backend, name, values, write)


def teach(connection: Connection, photo_id: int, species: str | None, who: str) -> None:
    """Says what a stored leaf is, for the next training. With no species, the photo teaches nothing."""
    is_stored = (photos.c.id == photo_id) & (photos.c.stage == LEAF_STAGE) & photos.c.sha256.is_not(None)
    if connection.scalar(select(photos.c.id).where(is_stored)) is None:
        raise NotFound(f"There is no stored leaf {photo_id}.")
    lesson = {"species": species and _tidy(species), "who": who, "taught_at": func.clock_timestamp()}
    connection.execute(
        insert(leaf_lessons)
        .values(photo_id=photo_id, **lesson)
        .on_conflict_do_update(index_elements=["photo_id"], set_=lesson)
    )


def ask_for_training(backend: Backend, who: str, keep_active: bool) -> None:
    """With `keep_active`, the new model also knows the leaves of the active one."""
    with backend.database.transaction() as connection:
        base = active_model(connection).version if keep_active else None
        asking = insert(leaf_trainings).values(who=who, base=base).on_conflict_do_nothing()
        if not connection.scalar(asking.returning(leaf_trainings.c.id)):
            raise Conflict("A training is under way. Ask again when it has finished.")
    wake_teacher(backend.broker)


def wake_forgotten_training(backend: Backend) -> None:
    with backend.database.transaction() as connection:
        is_due = is_forgotten(connection)
    if is_due:
        wake_teacher(backend.broker)


def latest_training(connection: Connection) -> Training | None:
    latest = select(*leaf_trainings.c["who", "asked_at", "finished_at", "problem", "version", "report"])
    row = connection.execute(latest.order_by(leaf_trainings.c.id.desc()).limit(1)).first()
    return None if row is None else Training(*row)


def taught_species(connection: Connection) -> list[TaughtSpecies]:
    trained_at = select(func.max(leaf_trainings.c.asked_at)).where(leaf_trainings.c.version.is_not(None))
    is_old = leaf_lessons.c.taught_at < trained_at.scalar_subquery()
    counts = LESSONS.with_only_columns(
        leaf_lessons.c.species,
        func.count(),
        func.count(leaf_lessons.c.problem),
        func.count() - func.count().filter(is_old),
    )
    by_species = counts.group_by(leaf_lessons.c.species).order_by(leaf_lessons.c.species)
    return [TaughtSpecies(*row) for row in connection.execute(by_species)]


def list_lessons(connection: Connection, species: str, after: str | None, limit: int) -> Page[Lesson]:
    """Newest first."""
    own = LESSONS.add_columns(leaf_lessons.c.problem).where(leaf_lessons.c.species == _tidy(species))
    rows = connection.execute(newest_first(own, leaf_lessons.c.photo_id, after, limit)).all()
    return page_of(
        rows,
        limit,
        lambda row: str(row.photo_id),
        lambda row: Lesson(row.photo_id, row.name, row.species, row.problem),
    )


def _tidy(species: str) -> str:
    if (name := tidy_name("species", species)) is None:
        raise EndgrainError("The species needs a name.")
    return name

"""Teaching species: the photos that people have named, and the trainings that they ask for."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from operator import add
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded, one_spelling
from endgrain.custody.common.paging import Page, page_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.sql import newest_first, one_of
from endgrain.db.tables import leaf_lessons, leaf_models, leaf_trainings, photos
from endgrain.ingest.intake import Recorded, Values, insert_photo, record, refuse_erased, store_original
from endgrain.ingest.origin import tidy_name
from endgrain.queues.leaf_models import active_model, active_model_or_none, species_of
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
    lesson = {
        "species": species and _as_known(connection, species),
        "who": who,
        "taught_at": func.clock_timestamp(),
    }
    connection.execute(
        insert(leaf_lessons)
        .values(photo_id=photo_id, **lesson)
        .on_conflict_do_update(index_elements=["photo_id"], set_=lesson)
    )


def rename_species(connection: Connection, name: str, new_name: str) -> None:
    """For the next training, and for the corrections on record. A name that is in use merges the two."""
    if folded(name) not in map(folded, _known(connection)):
        raise NotFound(f"There is no species {name!r}.")
    new_name = _tidy(new_name) if folded(new_name) == folded(name) else _as_known(connection, new_name)
    connection.execute(update(leaf_lessons).where(_is_named(connection, name)).values(species=new_name))
    for model in connection.execute(select(leaf_models).with_for_update()).all():
        if own := [each for each in model.species if folded(model.renamed.get(each, each)) == folded(name)]:
            this = update(leaf_models).where(leaf_models.c.version == model.version)
            connection.execute(this.values(renamed=model.renamed | dict.fromkeys(own, new_name)))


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
    """With those that only the active model knows, which have no photos here."""
    trained_at = select(func.max(leaf_trainings.c.asked_at)).where(leaf_trainings.c.version.is_not(None))
    is_old = leaf_lessons.c.taught_at < trained_at.scalar_subquery()
    counts = LESSONS.with_only_columns(
        leaf_lessons.c.species,
        func.count(),
        func.count(leaf_lessons.c.problem),
        func.count() - func.count().filter(is_old),
    )
    spelling = one_spelling(_known(connection))
    totals: dict[str, tuple[int, ...]] = defaultdict(lambda: (0, 0, 0))
    for species, *own in connection.execute(counts.group_by(leaf_lessons.c.species)):
        totals[spelling[species]] = tuple(map(add, totals[spelling[species]], own))
    names = {*totals, *(spelling[each] for each in species_of(active_model_or_none(connection)))}
    return [TaughtSpecies(name, *totals[name]) for name in sorted(names, key=folded)]


def list_lessons(connection: Connection, species: str, after: str | None, limit: int) -> Page[Lesson]:
    """Newest first."""
    own = LESSONS.add_columns(leaf_lessons.c.problem).where(_is_named(connection, species))
    rows = connection.execute(newest_first(own, leaf_lessons.c.photo_id, after, limit)).all()
    return page_of(
        rows,
        limit,
        lambda row: str(row.photo_id),
        lambda row: Lesson(row.photo_id, row.name, row.species, row.problem),
    )


def _known(connection: Connection) -> list[str]:
    """The active model's spellings come first."""
    taught = select(leaf_lessons.c.species).where(leaf_lessons.c.species.is_not(None)).distinct()
    return [*species_of(active_model_or_none(connection)), *sorted(connection.scalars(taught))]


def _as_known(connection: Connection, species: str) -> str:
    name = _tidy(species)
    return one_spelling([*_known(connection), name])[name]


def _is_named(connection: Connection, species: str) -> ColumnElement[bool]:
    """In any spelling. Release 0.2.0 stored each as it was typed."""
    return one_of(
        leaf_lessons.c.species, [each for each in _known(connection) if folded(each) == folded(species)]
    )


def _tidy(species: str) -> str:
    if (name := tidy_name("species", species)) is None:
        raise EndgrainError("The species needs a name.")
    return name

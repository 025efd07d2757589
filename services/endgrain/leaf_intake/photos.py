"""Leaf photos, their answers, and the models that give them."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.naming import Names, name_meant
from endgrain.custody.common.paging import Page, page_of
from endgrain.custody.common.sql import newest_first, one_of
from endgrain.custody.common.words import NameKind
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.ledger import CONFIDENT
from endgrain.db.database import among
from endgrain.db.tables import decisions, faces, former_ids, leaf_lessons, leaf_models, leaves, photos
from endgrain.ingest.intake import Recorded, Values, insert_photo, record, refuse_erased, store_original
from endgrain.ingest.origin import Origin, tidy_name
from endgrain.leaves.format import describe_model
from endgrain.queues import jobs
from endgrain.queues.leaf_models import active_model
from endgrain.queues.steps import LEAF_STAGE, Step, Urgency
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf


def store_model(backend: Backend, data: bytes) -> str:
    """Store a model and put it in service. Returns its version."""
    facts = describe_model(data)
    sha256 = backend.store.put(Shelf.LEAF_MODELS, data)
    with backend.database.transaction() as connection:
        connection.execute(
            insert(leaf_models)
            .values(version=facts["version"], sha256=sha256, species=facts["species"])
            .on_conflict_do_update(index_elements=["version"], set_={"activated_at": func.now()})
        )
    return str(facts["version"])


def activate_stored(backend: Backend, version: str) -> str:
    with backend.database.transaction() as connection:
        known = leaf_models.c.version == storable(version)
        if not connection.execute(update(leaf_models).where(known).values(activated_at=func.now())).rowcount:
            raise EndgrainError(f"{version!r} is neither a file nor a version in `endgrain leaf models`.")
    return version


def stored_models(connection: Connection) -> list[dict[str, Any]]:
    rows = connection.execute(select(leaf_models).order_by(leaf_models.c.activated_at.desc().nulls_last()))
    return [
        {
            "version": row.version,
            "active": place == 0 and row.activated_at is not None,
            "activated_at": row.activated_at and row.activated_at.isoformat(timespec="seconds"),
            "species": row.species,
        }
        for place, row in enumerate(rows)
    ]


def receive_leaf(
    backend: Backend,
    data: bytes,
    name: str,
    site: str | None = None,
    log: str | None = None,
    urgency: Urgency = Urgency.PERSON,
    origin: Origin | None = None,
    receipt: UUID | None = None,
) -> int:
    """A leaf is never a duplicate, because it may be asked about again with a newer model.

    Of the `origin`, only the time and the position are kept.
    """

    def attachment() -> dict[str, str | None]:
        with backend.database.snapshot() as connection:
            active_model(connection)
            return {"site": tidy_name("site", site), "log": _known_log(connection, log) if log else None}

    attached = patiently(attachment, backend.settings.patience_seconds)

    def write(connection: Connection, values: Values) -> Recorded:
        names = Names(connection)
        place = attached["site"] and names.stored(NameKind.SITE, names.intended(attached["site"]))
        if isinstance(sha256 := values.get("sha256"), str):
            values = values | refuse_erased(connection, sha256)
        photo_id = insert_photo(connection, values)
        connection.execute(insert(leaves).values(photo_id=photo_id, site=place, log=attached["log"]))
        return photo_id, jobs.begin(connection, photo_id, Step.LEAF, urgency) if values.get(
            "sha256"
        ) else None

    values = store_original(backend, lambda: data, origin) | {"stage": LEAF_STAGE}
    return record(backend, name, values, write, receipt)


def leaf_results(
    connection: Connection,
    photo_ids: Collection[int] | None = None,
    site: str | None = None,
    log: str | None = None,
) -> list[dict[str, Any]]:
    """In the order of arrival. `species` and `score` are None until `status` is done."""
    query = (
        select(photos.c.name, photos.c.status, photos.c.reason, photos.c.sha256, leaves)
        .add_columns(_log_today(leaves.c.log).label("log_today"))
        .add_columns(leaf_lessons.c.species.label("corrected_to"), leaf_lessons.c.taught_at)
        .join_from(leaves, photos)
        .outerjoin(leaf_lessons, leaf_lessons.c.photo_id == photos.c.id)
        .order_by(photos.c.id)
    )
    if photo_ids is not None:
        query = query.where(among(photos.c.id, photo_ids))
    if site is not None:
        query = query.where(
            leaves.c.site == name_meant(connection, NameKind.SITE, tidy_name("site", site) or "")
        )
    if log is not None:
        query = query.where(one_of(leaves.c.log, _ids_of(connection, log)))
    return [
        {"photo": row.name, "species": None, "score": None, "reason": None}
        | (row.answer or {})
        | {"has_leaf": row.answer and row.answer["closest"] is not None}  # which 0.1.0 did not store
        | {"is_sure": row.answer and row.answer["score"] >= CONFIDENT}
        | {"id": row.photo_id, "sha256": row.sha256, "status": row.status, "version": row.version}
        | {"site": row.site, "log": row.log_today}
        | {"is_corrected": row.taught_at is not None, "corrected_to": row.corrected_to}
        | ({"reason": row.reason} if row.reason else {})
        for row in connection.execute(query)
    ]


def list_leaves(connection: Connection, after: str | None, limit: int) -> Page[dict[str, Any]]:
    """Newest first."""
    query = newest_first(select(leaves.c.photo_id), leaves.c.photo_id, after, limit)
    page = page_of(connection.scalars(query).all(), limit, str, int)
    return Page(items=leaf_results(connection, page.items)[::-1], next=page.next)


def _ids_of(connection: Connection, log: str) -> list[str]:
    """Every id that stands for the same log today."""
    own = connection.scalar(select(faces.c.own_log).where(faces.c.id == _face_of(log)))
    today = connection.execute(select(_log_today(own or parse_log_id(log) or ""))).scalar_one()
    members = select(faces.c.own_log).select_from(decided_faces).where(decisions.c.log == today)
    return [today, *connection.scalars(members)]


def _log_today(shown: object) -> Any:
    """The log that holds the face which a shown id belongs to."""
    holder = select(decisions.c.log).select_from(decided_faces).where(faces.c.own_log == shown)
    return func.coalesce(holder.scalar_subquery(), shown)


def _known_log(connection: Connection, text: str) -> str:
    known = connection.scalar(select(faces.c.own_log).where(faces.c.id == _face_of(text)))
    if known is None:
        raise EndgrainError(f"There is no log {text!r} to attach the leaf to.")
    return str(known)


def _face_of(text: str) -> ColumnElement[int]:
    log_id = parse_log_id(text)
    owner = select(faces.c.id).where(faces.c.own_log == log_id).correlate(None)
    former = select(former_ids.c.face_id).where(former_ids.c.log == log_id)
    return func.coalesce(owner.scalar_subquery(), former.scalar_subquery())

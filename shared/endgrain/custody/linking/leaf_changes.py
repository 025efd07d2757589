"""Having logs judged anew when a leaf changes, or the species that it is held against."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true

from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.leaf_evidence import SURE_LEAVES
from endgrain.custody.linking.settling import mark_stale
from endgrain.db.custody_tables import tagged_logs
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import faces, leaves, photos


def after_answer(connection: Connection, photo_id: int) -> None:
    """One more leaf like an earlier one changes nothing, and a site may have many thousands of logs."""
    if leaf := connection.execute(SURE_LEAVES.where(leaves.c.photo_id == photo_id)).first():
        beside = SURE_LEAVES.where(
            leaves.c.photo_id != photo_id, leaves.c.site == leaf.site, leaves.c.log == leaf.log
        )
        if leaf not in connection.execute(beside).all():
            _mark(connection, [leaf])


def after_correcting(connection: Connection, photo_ids: Collection[int]) -> None:
    attached = select(leaves.c.site, leaves.c.log).where(among(leaves.c.photo_id, photo_ids))
    _mark(connection, connection.execute(attached).all())


def after_declaring(connection: Connection, records: Iterable[Mapping[str, Any] | None]) -> None:
    """`records` are tagged logs or deliveries, as they were and as they are."""
    parts = [part for record in records if record for part in _parts(record)]
    if any(part.get("species") for part in parts):
        sites = {part["site"] for part in parts if part.get("site")}
        _mark_where(connection, leaves.c.log.is_not(None) | one_of(leaves.c.site, sites))


def after_naming_species(connection: Connection) -> None:
    _mark_where(connection, true())


def _parts(record: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield from (record, *(record.get("declared") or ()), *(record.get("lots") or ()))


def _mark_where(connection: Connection, which: ColumnElement[bool]) -> None:
    _mark(connection, connection.execute(SURE_LEAVES.where(which)).all())


def _mark(connection: Connection, changed: Collection[AnyRow]) -> None:
    if logs := {leaf.log for leaf in changed if leaf.log}:
        mark_stale(connection, photos.c.id.in_(select(faces.c.photo_id).where(one_of(faces.c.own_log, logs))))
    if names := {leaf.site for leaf in changed if leaf.site and not leaf.log}:
        tags = select(tagged_logs.c.tag).where(one_of(tagged_logs.c.site, names))
        mark_stale(connection, one_of(photos.c.site, names))
        mark_stale(connection, photos.c.tag.in_(tags))

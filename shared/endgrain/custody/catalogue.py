"""Saving records. A field that is not given keeps its value, so saving twice changes nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Table, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.custody.cards import register_names
from endgrain.custody.kin import recorded_ends, with_ancestors, with_descendants
from endgrain.custody.names import face_named
from endgrain.custody.problems import Conflict
from endgrain.custody.records import Delivery, Record, Site, TaggedLog
from endgrain.custody.settling import mark_stale
from endgrain.custody.sql import one_of
from endgrain.db.database import among
from endgrain.db.records import deliveries, sites, tagged_logs
from endgrain.db.tables import faces, photos

Fields = dict[str, Any]
ENDS = ("first_end", "second_end")
BEHIND_FLAGS = ("plot", "area_ha", "margin_m", "time_zone")


class Saved(BaseModel):
    added: int = 0
    changed: int = 0
    unchanged: int = 0


@dataclass(frozen=True)
class _Change:
    before: Mapping[str, Any]
    after: Fields


def save_sites(connection: Connection, given: Sequence[Site]) -> Saved:
    saved, changes = _save(connection, sites, "name", [_fields(site) for site in given])
    moved = [
        each.after["name"]
        for each in changes
        if any(each.before.get(f) != each.after[f] for f in BEHIND_FLAGS)
    ]
    tags = select(tagged_logs.c.tag).where(one_of(tagged_logs.c.site, moved))
    if moved:
        mark_stale(connection, one_of(photos.c.site, moved))
        mark_stale(connection, photos.c.tag.in_(tags) & photos.c.site.is_(None))
    return saved


def save_deliveries(connection: Connection, given: Sequence[Delivery]) -> Saved:
    """A list of declared logs replaces the earlier one."""
    saved, _ = _save(connection, deliveries, "name", [_fields(delivery) for delivery in given])
    named = [each.site for delivery in given for each in (delivery, *(delivery.declared or ()))]
    register_names(connection, sites, set(filter(None, named)))
    return saved


def save_tagged_logs(connection: Connection, given: Sequence[TaggedLog]) -> Saved:
    rows = [_fields(log) for log in given]
    for row in rows:
        row |= {end: face_named(connection, row[end]).row.face for end in ENDS if row.get(end)}
    saved, changes = _save(connection, tagged_logs, "tag", rows)
    tags = {change.after["tag"] for change in changes}
    _refuse_cycles(connection, tags)
    ends = recorded_ends(connection, with_descendants(connection, tags))
    ends |= {change.before[end] for change in changes for end in ENDS if change.before.get(end)}
    mark_stale(connection, one_of(photos.c.tag, tags))
    mark_stale(connection, photos.c.id.in_(select(faces.c.photo_id).where(among(faces.c.id, ends))))
    register_names(connection, sites, {log.site for log in given if log.site})
    return saved


def add_end(connection: Connection, tag: str, log_id: str) -> Saved:
    """It never takes the place of an end that is on record."""
    known = connection.execute(select(*tagged_logs.c[ENDS]).where(tagged_logs.c.tag == tag)).first()
    free = [end for end, face in zip(ENDS, known or (None, None), strict=True) if face is None]
    if not free:
        raise Conflict(f"The log tagged {tag} already has two ends on record.")
    return save_tagged_logs(connection, [TaggedLog.model_validate({"tag": tag, free[0]: log_id})])


def _fields(record: Record) -> Fields:
    return {name: value for name, value in record.model_dump().items() if name in record.model_fields_set}


def _save(
    connection: Connection, table: Table, key: str, rows: Iterable[Fields]
) -> tuple[Saved, list[_Change]]:
    given: dict[str, Fields] = {}
    for row in rows:
        given[row[key]] = given.get(row[key], {}) | row
    columns = [column for column in table.c if column.server_default is None]
    held = {
        row[key]: row
        for row in connection.execute(select(*columns).where(one_of(table.c[key], given))).mappings()
    }
    blank = dict.fromkeys(column.name for column in columns)
    changes = [
        _Change(dict(held.get(name, {})), blank | dict(held.get(name, {})) | row)
        for name, row in given.items()
    ]
    changes = [change for change in changes if change.before != change.after]
    if changes:
        write = insert(table)
        write = write.on_conflict_do_update(
            index_elements=[key], set_={name: write.excluded[name] for name in blank}
        )
        connection.execute(write, [change.after for change in changes])
    added = len(given) - len(held)
    return Saved(added=added, changed=len(changes) - added, unchanged=len(given) - len(changes)), changes


def _refuse_cycles(connection: Connection, tags: set[str]) -> None:
    line = select(*tagged_logs.c["tag", "parent"]).where(
        one_of(tagged_logs.c.tag, with_ancestors(connection, tags))
    )
    try:
        TopologicalSorter({row.tag: [row.parent] for row in connection.execute(line)}).prepare()
    except CycleError as error:
        raise Conflict(f"The log {error.args[1][0]} would be cut from itself.") from None

"""A change to a record, and writing it."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Table, delete, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.tag_ties import with_ancestors
from endgrain.db.custody_tables import deliveries, given_columns, sites, species_names, tagged_logs

Fields = dict[str, Any]
TABLES = {table.name: table for table in (sites, deliveries, tagged_logs, species_names)}


class Change(BaseModel):
    table: str
    key: str
    before: Fields | None
    """Null if the record is new."""
    after: Fields | None
    """Null if it is removed."""

    @property
    def fields(self) -> list[str]:
        """Those that differ."""
        before, after = self.before or {}, self.after or {}
        return [name for name in before | after if before.get(name) != after.get(name)]


def blank(table: Table) -> Fields:
    return dict.fromkeys(column.name for column in given_columns(table))


def held_records(connection: Connection, table: Table, keys: Iterable[str]) -> dict[str, Fields]:
    """With their values as JSON has them."""
    [key] = table.primary_key
    rows = connection.execute(select(*given_columns(table)).where(one_of(key, keys))).mappings()
    return {row[key]: {**row, **({"date": str(row["date"])} if row.get("date") else {})} for row in rows}


def write(
    connection: Connection, table: Table, changes: Sequence[Change], more: Mapping[str, Any] | None = None
) -> None:
    """With no question of who may. `more` are values for columns that people do not fill in."""
    [key] = table.primary_key
    if kept := [change.after | dict(more or {}) for change in changes if change.after]:
        upsert = insert(table)
        replacing = {name: upsert.excluded[name] for name in (*blank(table), *(more or ()))}
        connection.execute(upsert.on_conflict_do_update(index_elements=[key], set_=replacing), kept)
    if removed := [change.key for change in changes if not change.after]:
        connection.execute(delete(table).where(one_of(key, removed)))
    if table is tagged_logs and changes:
        _refuse_cycles(connection, {change.key for change in changes})


def _refuse_cycles(connection: Connection, tags: set[str]) -> None:
    line = select(*tagged_logs.c["tag", "parent"]).where(
        one_of(tagged_logs.c.tag, with_ancestors(connection, tags))
    )
    try:
        TopologicalSorter({row.tag: [row.parent] for row in connection.execute(line)}).prepare()
    except CycleError as error:
        raise Conflict(f"The log {error.args[1][0]} would be cut from itself.") from None

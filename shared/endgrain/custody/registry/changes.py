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
from endgrain.custody.registry.bulk import is_dry_run
from endgrain.db.custody_tables import deliveries, given_columns, sites, species_names, tagged_logs
from endgrain.queues.current_job import JobStep, report

Fields = dict[str, Any]
AT_ONCE = 2000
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
    if table is tagged_logs and changes:
        _refuse_cycles(connection, changes)
    if is_dry_run(connection):
        return
    [key] = table.primary_key
    upsert = insert(table)
    replacing = {name: upsert.excluded[name] for name in (*blank(table), *(more or ()))}
    saving = upsert.on_conflict_do_update(index_elements=[key], set_=replacing)
    for start in range(0, len(changes), AT_ONCE):
        report(JobStep.SAVING, start, len(changes))
        batch = changes[start : start + AT_ONCE]
        if kept := [change.after | dict(more or {}) for change in batch if change.after]:
            connection.execute(saving, kept)
        if removed := [change.key for change in batch if not change.after]:
            connection.execute(delete(table).where(one_of(key, removed)))


def _refuse_cycles(connection: Connection, changes: Sequence[Change]) -> None:
    new = {change.key: (change.after or {}).get("parent") for change in changes}
    line = select(*tagged_logs.c["tag", "parent"]).where(
        one_of(tagged_logs.c.tag, with_ancestors(connection, {each for each in new.values() if each}))
    )
    parents = dict(connection.execute(line).all()) | new
    try:
        TopologicalSorter({tag: [parent] for tag, parent in parents.items()}).prepare()
    except CycleError as error:
        raise Conflict(f"The log {error.args[1][0]} would be cut from itself.") from None

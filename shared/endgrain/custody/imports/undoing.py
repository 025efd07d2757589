"""The imports that were made, and undoing one."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, Table, select, update

from endgrain.basics.domain import HOST
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.sql import newest_first
from endgrain.custody.common.words import ImportKind
from endgrain.custody.corrections.unused import RECORDS, forget_unused, in_use
from endgrain.custody.imports.differences import NOUNS
from endgrain.custody.registry.catalogue import TABLES, Change, apply, held_records
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, imports, sites


class PastImport(BaseModel):
    id: int
    kind: ImportKind
    file: str
    who: str
    imported_at: datetime
    added: int
    changed: int
    undone_by: str | None


KINDS = {table: kind for kind, table in RECORDS.items()}
_LISTED = imports.c[tuple(PastImport.model_fields)]


def list_imports(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[PastImport]:
    """Newest first."""
    rows = connection.execute(newest_first(select(*_LISTED), imports.c.id, after, limit))
    return page_of(rows.all(), limit, lambda row: row.id, lambda row: PastImport(**row._mapping))


def undo_import(connection: Connection, number: int, who: str) -> PastImport:
    """Every field that it changed gets its earlier value. What others have changed since is never lost."""
    row = connection.execute(select(imports).where(imports.c.id == number)).one_or_none()
    if row is None or actor_of(connection).organisation not in (HOST, row.organisation):
        raise NotFound(f"There is no import {number}.")
    if row.undone_by is not None:
        raise Conflict(f"Import {number} is already undone.")
    made = [Change(**change) for change in row.changes]
    for table in reversed(TABLES.values()):  # sites last, when nothing of it names them
        if changes := [change for change in made if change.table == table.name]:
            apply(connection, table, _reversed(connection, table, changes))
            if table in KINDS:
                forget_unused(
                    connection, KINDS[table], [change.key for change in changes if not change.before]
                )
    undone = update(imports).where(imports.c.id == number).values(undone_by=who).returning(*_LISTED)
    return PastImport(**connection.execute(undone).one()._mapping)


def _reversed(connection: Connection, table: Table, changes: list[Change]) -> list[Change]:
    [key] = table.primary_key.columns.keys()
    held = held_records(connection, table, [change.key for change in changes])
    added = [change.key for change in changes if not change.before]
    # A site or delivery keeps an empty record for as long as a photo or another record names it.
    named = in_use(connection, KINDS[table], added) if table in (sites, deliveries) else set()
    backwards = []
    for change in changes:
        now, fields = held.get(change.key), [name for name in change.fields if name != key]
        if now is None:
            continue
        if moved_on := [name for name in fields if now[name] != (change.after or {})[name]]:
            raise Conflict(
                f"The {moved_on[0].replace('_', ' ')} of the {NOUNS[table.name]} {change.key} has been "
                "changed since. Undo the later import first, or edit the record."
            )
        earlier = now | {name: (change.before or {}).get(name) for name in fields}
        is_empty = all(value in (None, []) for name, value in earlier.items() if name != key)
        is_needed = change.before is not None or change.key in named or not is_empty
        if not is_needed or earlier != now:
            backwards.append(
                Change(table=table.name, key=change.key, before=now, after=earlier if is_needed else None)
            )
    return backwards

"""The imports that were made, and undoing one."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Table, select, update

from endgrain.basics.domain import HOST
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.sql import newest_first
from endgrain.custody.common.words import ImportKind, NameKind
from endgrain.custody.corrections.unused import RECORDS, forget_unused, in_use
from endgrain.custody.imports.differences import NOUNS
from endgrain.custody.imports.saving import save_in_bulk
from endgrain.custody.registry.changes import TABLES, Change, held_records
from endgrain.custody.registry.submitting import submit
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, imports, sites
from endgrain.db.database import Database
from endgrain.queues.current_job import JobStep, report


class PastImport(BaseModel):
    id: int
    kind: ImportKind
    file: str
    who: str
    imported_at: datetime
    added: int
    changed: int
    undone_by: str | None


class Undone(PastImport):
    proposed: int = Field(
        description="The records whose undoing waits for a decision. Until then it is not undone"
    )


KINDS = {table: kind for kind, table in RECORDS.items()}
_LISTED = imports.c[tuple(PastImport.model_fields)]


def list_imports(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[PastImport]:
    """Newest first."""
    rows = connection.execute(newest_first(select(*_LISTED), imports.c.id, after, limit))
    return page_of(rows.all(), limit, lambda row: row.id, lambda row: PastImport(**row._mapping))


def undo_import(database: Database, number: int, who: str) -> Undone:
    """Every field that it changed gets its earlier value. What others have changed since is never lost."""
    return save_in_bulk(database, who, lambda connection: _undo(connection, number, who))


def _undo(connection: Connection, number: int, who: str) -> tuple[Undone, list[Change]]:
    report(JobStep.COMPARING)
    row = connection.execute(select(imports).where(imports.c.id == number)).one_or_none()
    if row is None or actor_of(connection).organisation not in (HOST, row.organisation):
        raise NotFound(f"There is no import {number}.")
    if row.undone_by is not None:
        raise Conflict(f"Import {number} is already undone.")
    renames, proposed, is_found = Renames(connection, row.imported_at), 0, False
    made = [_as_named_today(Change(**change), renames) for change in row.changes]
    taken_back = []
    for table in reversed(TABLES.values()):  # sites last, when nothing of it names them
        if changes := [change for change in made if change.table == table.name]:
            is_found |= bool(held_records(connection, table, [change.key for change in changes]))
            at_once, waiting = submit(connection, table, _reversed(connection, table, changes))
            taken_back += at_once
            proposed += len(waiting)
            if table in KINDS:
                forget_unused(
                    connection, KINDS[table], [change.key for change in changes if not change.before]
                )
    if not is_found:
        raise Conflict(f"None of the records of import {number} is left, so there is nothing to undo.")
    undone = update(imports).where(imports.c.id == number).values(undone_by=None if proposed else who)
    return Undone(
        **connection.execute(undone.returning(*_LISTED)).one()._mapping, proposed=proposed
    ), taken_back


def _as_named_today(change: Change, renames: Renames) -> Change:
    before, after = (each and renames.in_record(each) for each in (change.before, change.after))
    if (kind := KINDS.get(TABLES[change.table])) not in (NameKind.SITE, NameKind.DELIVERY):
        return change.model_copy(update={"before": before, "after": after})
    name = renames.today(kind, change.key)
    if renames.was_merged(kind, change.key) and set(change.fields) - {"name"}:
        raise Conflict(
            f"The {kind} {change.key} has been merged into {name} since. Edit that record instead."
        )
    before, after = (each and each | {"name": name} for each in (before, after))
    return Change(table=change.table, key=name, before=before, after=after)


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
        states = (change.after or {}, change.before or {})
        if moved_on := [name for name in fields if now[name] not in [each.get(name) for each in states]]:
            raise Conflict(
                f"The {moved_on[0].replace('_', ' ')} of the {NOUNS[table.name]} {change.key} has been "
                "changed since. Undo the later import first, or edit the record."
            )
        earlier = now | {name: (change.before or {}).get(name) for name in fields}
        if table is sites and not earlier["plot"]:
            earlier["approved_by"] = None
        is_empty = all(value in (None, []) for name, value in earlier.items() if name != key)
        is_needed = change.before is not None or change.key in named or not is_empty
        if not is_needed or earlier != now:
            backwards.append(
                Change(table=table.name, key=change.key, before=now, after=earlier if is_needed else None)
            )
    return backwards

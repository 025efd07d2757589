"""Saving records. A field that is not given keeps its value, so saving twice changes nothing."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Table, delete, exists, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import HOST
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded
from endgrain.custody.common.naming import Owners, name_meant
from endgrain.custody.common.plots import outline_of
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.custody.common.records import Delivery, Record, Site, SpeciesName, TaggedLog
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.adopting import adopt
from endgrain.custody.history.entries import refuse_outdated
from endgrain.custody.linking.leaf_changes import after_declaring, after_naming_species
from endgrain.custody.linking.names import face_named
from endgrain.custody.linking.settling import mark_stale
from endgrain.custody.linking.tag_ties import recorded_ends, with_ancestors, with_descendants
from endgrain.custody.registry.record_names import lines_of, with_stored_names
from endgrain.db.actors import actor_of, is_host
from endgrain.db.custody_tables import deliveries, organisations, sites, species_names, tagged_logs
from endgrain.db.database import among
from endgrain.db.tables import faces, photos

Fields = dict[str, Any]
TABLES = {table.name: table for table in (sites, deliveries, tagged_logs, species_names)}
ENDS = ("first_end", "second_end")
BEHIND_FLAGS = ("plot", "parcels", "area_ha", "margin_m", "time_zone")
QUALIFIERS = {"plot": ("parcels",), "volume_m3": ("volume_basis",), "cut_at": ("cut_at_basis", "cut_until")}
"""The fields that say something of another's value, and so go when it changes."""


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


class Saved(BaseModel):
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    made: list[Change] = Field([], exclude=True)
    """With the empty records of the sites that these name."""


def save_sites(connection: Connection, given: Sequence[Site]) -> Saved:
    rows = with_stored_names(connection, sites, map(_fields, given))
    held = held_records(connection, sites, [row["name"] for row in rows if row.get("parcels")])
    for row in rows:
        known = held.get(row["name"])
        if (
            known
            and row.get("parcels") == known["parcels"]
            and row.get("plot", known["plot"]) != known["plot"]
        ):
            row["parcels"] = None  # a program has sent the site back with only its plot changed
        if row.get("parcels"):
            try:
                row["plot"] = outline_of([(each["plot"], each["area_ha"]) for each in row["parcels"]])
            except ValueError as error:
                raise EndgrainError(f"{row['name']}: {error}.") from None
    return _save(connection, sites, rows)


def save_deliveries(connection: Connection, given: Sequence[Delivery]) -> Saved:
    """A list of declared logs replaces the earlier one."""
    rows = with_stored_names(connection, deliveries, map(_fields, given))
    for row in rows:
        for line in row.get("declared") or ():
            for name in [name for name, value in line.items() if value is None and name != "site"]:
                del line[name]
    named = [each.get("site") for row in rows for each in (row, *lines_of(row))]
    _address(connection, rows)
    saved = _with_sites(connection, _save(connection, deliveries, rows), named)
    for change in saved.made:
        if change.table == deliveries.name and change.after and "receiver" in change.fields:
            adopt(connection, change.key, change.after["receiver"] or HOST)
    return saved


def _address(connection: Connection, rows: Sequence[Fields]) -> None:
    """Another organisation's delivery goes to the host, unless it names a receiver."""
    owners = Owners(connection)
    held = held_records(connection, deliveries, [row["name"] for row in rows if "/" in row["name"]])
    receivers = {HOST: HOST}
    if any(row.get("receiver") for row in rows):
        query = select(organisations.c.name).where(organisations.c.receives)
        receivers |= {folded(name): name for name in connection.scalars(query)}
    for row in rows:
        if row.get("receiver"):
            if (receiver := receivers.get(folded(row["receiver"]))) is None:
                raise NotFound(f"No organisation named {row['receiver']} receives wood.")
            row["receiver"] = receiver
        elif owners.of(row["name"]) != HOST and (
            "receiver" in row or not held.get(row["name"], {}).get("receiver")
        ):
            row["receiver"] = HOST


def save_tagged_logs(connection: Connection, given: Sequence[TaggedLog]) -> Saved:
    rows = with_stored_names(connection, tagged_logs, map(_fields, given))
    held = held_records(connection, tagged_logs, [row["tag"] for row in rows if row.get("cut_at_basis")])
    for row in rows:
        ends = {end: row.pop(end) for end in ENDS if end in row}
        if is_host(connection):
            row |= {end: log and face_named(connection, log).row.face for end, log in ends.items()}
        elif any(ends.values()):
            raise Forbidden("Only the host can record which log is a tag's end.")
        if (known := held.get(row["tag"])) and known["cut_at"] and not known["cut_at_basis"]:
            for name in ("cut_at", *QUALIFIERS["cut_at"]):  # the log's own time is better than its object's
                row.pop(name, None)
    return _with_sites(connection, _save(connection, tagged_logs, rows), [row.get("site") for row in rows])


def save_species(connection: Connection, given: Sequence[SpeciesName]) -> Saved:
    return _save(connection, species_names, [_fields(each) for each in given])


def add_end(connection: Connection, tag: str, log_id: str) -> Saved:
    """It never takes the place of an end that is on record."""
    tag = name_meant(connection, NameKind.TAG, tag)
    known = connection.execute(select(*tagged_logs.c[ENDS]).where(tagged_logs.c.tag == tag)).first()
    free = [end for end, face in zip(ENDS, known or (None, None), strict=True) if face is None]
    if not free:
        raise Conflict(f"The log tagged {tag} already has two ends on record.")
    return save_tagged_logs(connection, [TaggedLog.model_validate({"tag": tag, free[0]: log_id})])


def held_records(connection: Connection, table: Table, keys: Iterable[str]) -> dict[str, Fields]:
    """With their values as JSON has them."""
    [key] = table.primary_key
    rows = connection.execute(select(*table.c[_columns(table)]).where(one_of(key, keys))).mappings()
    return {row[key]: {**row, **({"date": str(row["date"])} if row.get("date") else {})} for row in rows}


def apply(connection: Connection, table: Table, changes: Sequence[Change], is_checked: bool = False) -> None:
    """Write the changes, and see that the logs which they bear on are judged anew.

    Unless they are `is_checked` already, those that only the host may make are refused to others.
    """
    [key] = table.primary_key
    if not (is_checked or is_host(connection)):
        _refuse_what_is_the_hosts(connection, table, changes)
    if kept := [change.after for change in changes if change.after]:
        write = insert(table)
        replacing = {name: write.excluded[name] for name in _columns(table)}
        connection.execute(write.on_conflict_do_update(index_elements=[key], set_=replacing), kept)
    if removed := [change.key for change in changes if not change.after]:
        connection.execute(delete(table).where(one_of(key, removed)))
    if table is species_names and changes:
        after_naming_species(connection)
    after_declaring(connection, (side for change in changes for side in (change.before, change.after)))
    if table is sites:
        _after_moving(connection, [each.key for each in changes if set(each.fields) & set(BEHIND_FLAGS)])
    elif table is tagged_logs:
        _after_tagging(connection, changes)
    elif table is deliveries:
        rerouted = [each.key for each in changes if {"receiver", "sent_from"}.intersection(each.fields)]
        mark_stale(connection, one_of(photos.c.delivery, rerouted))
    elif changes:
        parent = tagged_logs.alias("parent")
        unlike = select(tagged_logs.c.tag).join(parent, parent.c.tag == tagged_logs.c.parent)
        _mark_ends(
            connection, set(connection.scalars(unlike.where(parent.c.species != tagged_logs.c.species)))
        )


def _refuse_what_is_the_hosts(connection: Connection, table: Table, changes: Sequence[Change]) -> None:
    """With these a supplier could clear a flag on its own claim."""
    if table is species_names:
        raise Forbidden("Only the host can name species.")
    if any("margin_m" in change.fields and change.after for change in changes):
        raise Forbidden("Only the host can set how far outside a plot a photo may be taken.")
    for change in changes if table is deliveries else ():
        before, after = change.before or {}, change.after or {}
        is_readdressed = (before.get("receiver") or HOST) != (after.get("receiver") or HOST)
        had_papers = before.get("receiver")  # its first papers may come after its receipt
        is_rerouted = is_readdressed or (had_papers and "sent_from" in change.fields)
        if before and is_rerouted and is_attested(connection, change.key):
            raise Forbidden(f"{change.key} has been received, so only the host can change where it went.")


def is_attested(connection: Connection, delivery: str) -> bool:
    """Whether another organisation's photo names it."""
    by_others = (photos.c.organisation != actor_of(connection).organisation) & ~photos.c.is_withdrawn
    return bool(connection.scalar(select(exists().where(photos.c.delivery == delivery, by_others))))


def _after_moving(connection: Connection, names: Sequence[str]) -> None:
    if names:
        tags = select(tagged_logs.c.tag).where(one_of(tagged_logs.c.site, names))
        mark_stale(connection, one_of(photos.c.site, names))
        _mark_ends(connection, set(connection.scalars(tags)))


def _after_tagging(connection: Connection, changes: Sequence[Change]) -> None:
    tags = {change.key for change in changes}
    _refuse_cycles(connection, tags)
    parents = {
        parent
        for change in changes
        for side in (change.before, change.after)
        if (parent := (side or {}).get("parent"))
    }
    former = {face for change in changes for end in ENDS if (face := (change.before or {}).get(end))}
    _mark_ends(connection, tags | parents, former)  # a log's volume bears on the others from its stem


def _mark_ends(connection: Connection, tags: set[str], more: Iterable[int] = ()) -> None:
    family = with_descendants(connection, tags)
    ends = recorded_ends(connection, family).union(more)
    mark_stale(connection, one_of(photos.c.tag, family))
    mark_stale(connection, photos.c.id.in_(select(faces.c.photo_id).where(among(faces.c.id, ends))))


def _columns(table: Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.c if column.server_default is None)


def _fields(record: Record) -> Fields:
    fields = record.model_dump(mode="json")
    return {name: value for name, value in fields.items() if name in record.model_fields_set}


def _with_sites(connection: Connection, saved: Saved, names: Iterable[str | None]) -> Saved:
    """A site that is named before it is described gets an empty record."""
    saved.made += _save(connection, sites, [{"name": name} for name in sorted(set(filter(None, names)))]).made
    return saved


def _save(connection: Connection, table: Table, rows: Iterable[Fields]) -> Saved:
    [key] = table.primary_key.columns.keys()
    given: dict[str, Fields] = {}
    for row in rows:
        given[row[key]] = given.get(row[key], {}) | row
    held, blank = held_records(connection, table, given), dict.fromkeys(_columns(table))
    changes = []
    for name, row in given.items():
        before = held.get(name, blank)
        outdated = [
            each for field in row if row[field] != before[field] for each in QUALIFIERS.get(field, ())
        ]
        if (after := before | dict.fromkeys(outdated) | row) != before:
            changes.append(
                Change.model_construct(table=table.name, key=name, before=held.get(name), after=after)
            )
    refuse_outdated(connection, table.name, (change.key for change in changes), "record")
    apply(connection, table, changes)
    added = len(given) - len(held)
    return Saved(added=added, changed=len(changes) - added, unchanged=len(given) - len(changes), made=changes)


def _refuse_cycles(connection: Connection, tags: set[str]) -> None:
    line = select(*tagged_logs.c["tag", "parent"]).where(
        one_of(tagged_logs.c.tag, with_ancestors(connection, tags))
    )
    try:
        TopologicalSorter({row.tag: [row.parent] for row in connection.execute(line)}).prepare()
    except CycleError as error:
        raise Conflict(f"The log {error.args[1][0]} would be cut from itself.") from None

"""Saving records. A field that is not given keeps its value, so saving twice changes nothing."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Table, select

from endgrain.basics.domain import HOST
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded
from endgrain.custody.common.naming import Owners, name_meant
from endgrain.custody.common.permissions import may
from endgrain.custody.common.plots import outline_of
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.custody.common.records import READ_ONLY, Delivery, Record, Site, SpeciesName, TaggedLog
from endgrain.custody.common.words import NameKind, Right
from endgrain.custody.corrections.adopting import adopt_all
from endgrain.custody.history.entries import refuse_outdated
from endgrain.custody.linking.names import face_named
from endgrain.custody.registry.bulk import bulk_of
from endgrain.custody.registry.changes import Change, Fields, blank, held_records
from endgrain.custody.registry.fixing import deciders
from endgrain.custody.registry.papers import fit_papers
from endgrain.custody.registry.record_names import with_stored_names
from endgrain.custody.registry.submitting import add_named_sites, submit
from endgrain.custody.registry.volumes import OF_THE_VOLUME, fit_volume
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, organisations, sites, species_names, tagged_logs

ENDS = ("first_end", "second_end")
QUALIFIERS = {"plot": ("parcels",), "volume_m3": OF_THE_VOLUME, "cut_at": ("cut_at_basis", "cut_until")}
"""The fields that say something of another's value, and so go when it changes."""


class Saved(BaseModel):
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    proposed: int = Field(0, description="The records whose change waits for the receiver or the host")
    waiting: list[Change] = Field([], exclude=True)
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
    held = held_records(connection, deliveries, [row["name"] for row in rows])
    for row in rows:
        fit_papers(row, held.get(row["name"], blank(deliveries)))
    _address(connection, rows, held)
    saved = _save(connection, deliveries, rows)
    receivers = {
        change.key: change.after["receiver"] or HOST
        for change in saved.made
        if change.table == deliveries.name and change.after and "receiver" in change.fields
    }
    if bulk := bulk_of(connection):
        bulk.receivers |= receivers
    else:
        adopt_all(connection, receivers)
    return saved


def _address(connection: Connection, rows: Sequence[Fields], held: Mapping[str, Fields]) -> None:
    """Another organisation's delivery goes to the host, unless it names a receiver."""
    owners = Owners(connection)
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
    return _save_logs(connection, rows, held_records(connection, tagged_logs, [row["tag"] for row in rows]))


def save_harvest(connection: Connection, given: Sequence[TaggedLog]) -> Saved:
    """A harvester's files repeat their logs, so what they may not change is left, and is not proposed."""
    rows = with_stored_names(connection, tagged_logs, map(_fields, given))
    held = held_records(connection, tagged_logs, [row["tag"] for row in rows])
    filling = []
    for row in rows:
        if (known := held.get(row["tag"])) is None:
            continue
        if known["measured_by"] == "receiver":
            for name in ("volume_m3", *OF_THE_VOLUME):
                row.pop(name, None)
        elif "under_bark_m3" in row and (known["volume_m3"], known["under_bark_m3"]) == (
            row["volume_m3"],
            None,
        ):
            after = known | {"under_bark_m3": row["under_bark_m3"]}
            filling.append(Change(table=tagged_logs.name, key=row["tag"], before=known, after=after))
    fixed = deciders(connection, tagged_logs, filling) if filling else {}
    for row in rows:
        if row["tag"] in fixed:
            row.pop("under_bark_m3", None)
    return _save_logs(connection, rows, held)


def _save_logs(connection: Connection, rows: Sequence[Fields], held: Mapping[str, Fields]) -> Saved:
    actor, empty = actor_of(connection), blank(tagged_logs)
    for row in rows:
        fit_volume(row, held.get(row["tag"], empty), actor)
        ends = {end: row.pop(end) for end in ENDS if end in row}
        if may(connection, Right.MANAGE):
            row |= {end: log and face_named(connection, log).row.face for end, log in ends.items()}
        elif any(ends.values()):
            raise Forbidden("Only the host can record which log is a tag's end.")
        known = held.get(row["tag"], empty)
        if row.get("cut_at_basis") and known["cut_at"] and not known["cut_at_basis"]:
            for name in ("cut_at", *QUALIFIERS["cut_at"]):  # the log's own time is better than its object's
                row.pop(name, None)
    return _save(connection, tagged_logs, rows)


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


def _fields(record: Record) -> Fields:
    fields, given = record.model_dump(mode="json"), record.model_fields_set - READ_ONLY
    return {name: value for name, value in fields.items() if name in given}


def _save(connection: Connection, table: Table, rows: Iterable[Fields]) -> Saved:
    [key] = table.primary_key.columns.keys()
    given: dict[str, Fields] = {}
    for row in rows:
        given[row[key]] = given.get(row[key], {}) | row
    held, empty = held_records(connection, table, given), blank(table)
    changes = []
    for name, row in given.items():
        before = held.get(name, empty)
        outdated = [
            each for field in row if row[field] != before[field] for each in QUALIFIERS.get(field, ())
        ]
        if (after := before | dict.fromkeys(outdated) | row) != before:
            changes.append(
                Change.model_construct(table=table.name, key=name, before=held.get(name), after=after)
            )
    refuse_outdated(connection, table.name, (change.key for change in changes), "record")
    made, proposed = submit(connection, table, changes, given)
    added = sum(change.before is None for change in made)
    return Saved(
        added=added,
        changed=len(made) - added,
        unchanged=len(given) - len(changes),
        proposed=len(proposed),
        made=[*made, *add_named_sites(connection, made)],
        waiting=proposed,
    )

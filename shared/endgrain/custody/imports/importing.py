"""Importing a file of records: all of it, or none."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, insert, select

from endgrain.basics.domain import HOST
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded, storable
from endgrain.custody.common.naming import Names
from endgrain.custody.common.problems import Outdated
from endgrain.custody.common.records import Site, TaggedLog
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import ImportKind, NameKind
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.reading import Heading, Options, Reading
from endgrain.custody.imports.differences import Difference, difference
from endgrain.custody.imports.files import counts_of, format_kind, read_records
from endgrain.custody.imports.remembering import remember, remembered, supplier_named_in
from endgrain.custody.imports.saving import save_in_bulk, try_out
from endgrain.custody.linking.placing import metres_beyond_margin
from endgrain.custody.registry import catalogue
from endgrain.custody.registry.catalogue import Saved
from endgrain.custody.registry.changes import Change, held_records
from endgrain.db.custody_tables import imports, sites
from endgrain.db.database import Database
from endgrain.queues.current_job import JobStep, report
from endgrain.sheets.headings import plain

LARGEST_FILE = 100_000_000
MOST_SHOWN = 200
OF_THE_PLOT = {"plot", "parcels", "area_ha"}


class Imported(Saved):
    id: int | None = Field(description="What an undo takes. Null for a dry run, and if nothing changed")
    dry_run: bool
    file: str
    form: str
    counts: dict[str, int]
    """What the file holds: sites, deliveries and declared logs, or stems and logs."""
    headings: list[Heading]
    notes: list[str]
    supplier: str | None = Field(description="For whom a heading's meaning is remembered")
    changes: list[Difference] = Field(
        description=f"The first {MOST_SHOWN}, with the proposed and those that replace a value first"
    )
    digest: str = Field(description="Of all the changes. Pass a dry run's as `expect` to make only those")

    @property
    def summary(self) -> str:
        held = ", ".join(f"{name} {count}" for name, count in self.counts.items())
        saved = f"added {self.added}, changed {self.changed}, unchanged {self.unchanged}"
        saved += f", proposed to the receiver or the host {self.proposed}" * bool(self.proposed)
        return f"{self.file}: {held}. Records {'that would be ' * self.dry_run}{saved}."


def import_file(
    database: Database,
    kind: ImportKind,
    data: bytes,
    name: str,
    who: str,
    options: Options | None = None,
    *,
    dry_run: bool = False,
    expect: str | None = None,
    reading: Reading | None = None,
) -> Imported:
    """`reading` is filled as the file is read, so it shows how far a refused one came."""
    name, reading = storable(name), reading or Reading()
    if len(data) > LARGEST_FILE:
        raise EndgrainError(f"{name} is over the limit of {LARGEST_FILE // 10**6} MB.")
    report(JobStep.READING)
    given, organisation = _checked(options or Options()), database.actor.organisation
    if organisation != HOST:  # its headings are remembered under its own name, and no other's
        given = replace(given, supplier=organisation)
    options, supplier = _with_remembered(database, kind, data, name, given)
    # An organisation's records have it as their supplier anyway, unless they say otherwise.
    for_reading = options if organisation == HOST else replace(options, supplier=None)
    records = read_records(kind, data, name, for_reading, reading)
    suppliers = {getattr(record, "supplier", None) for record in records}
    supplier = supplier or (suppliers.pop() if len(suppliers) == 1 else None)

    def make(connection: Connection) -> tuple[Imported, list[Change]]:
        report(JobStep.COMPARING)
        if format_kind(name) is ImportKind.LOGS:
            saved = catalogue.save_harvest(
                connection, [each for each in records if isinstance(each, TaggedLog)]
            )
        else:
            saved = _save(connection, kind, records, options.site if format_kind(name) else None, reading)
        _note_strays(connection, saved, reading)
        changes = [change.model_dump() for change in saved.made]
        everything = json.dumps(
            [*changes, *(change.model_dump() for change in saved.waiting)], sort_keys=True
        )
        digest, number = hashlib.sha256(everything.encode()).hexdigest(), None
        if expect not in (None, digest):
            raise Outdated(f"{name} would now make other changes than its preview showed.")
        if given.columns and supplier and not dry_run:
            remember(connection, kind, supplier, options.columns)
        if changes and not dry_run:
            entry = {"kind": kind, "file": name, "who": who, "changes": changes, "organisation": organisation}
            counts = saved.model_dump(include={"added", "changed"})
            number = connection.scalar(insert(imports).values(**entry, **counts).returning(imports.c.id))
        imported = Imported(
            **saved.model_dump(),
            id=number,
            dry_run=dry_run,
            file=name,
            form=reading.form,
            counts=counts_of(kind, records),
            headings=list(reading.headings.values()),
            notes=reading.notes,
            supplier=supplier,
            changes=_shown(saved),
            digest=digest,
        )
        return imported, saved.made

    return (try_out if dry_run else save_in_bulk)(database, who, make)


def _shown(saved: Saved) -> list[Difference]:
    waiting = [difference(change, is_proposed=True) for change in saved.waiting[:MOST_SHOWN]]
    made = sorted(saved.made, key=lambda change: change.before is None)[: MOST_SHOWN - len(waiting)]
    return [*waiting, *sorted(map(difference, made), key=lambda each: each.action != "replaced")]


def _checked(options: Options) -> Options:
    with blaming("The site or the supplier"):
        site = Site(name=options.site or "-", supplier=options.supplier and Site(name=options.supplier).name)
    columns = {storable(heading): column for heading, column in options.columns.items()}
    return replace(options, site=options.site and site.name, supplier=site.supplier, columns=columns)


def _with_remembered(
    database: Database, kind: ImportKind, data: bytes, name: str, given: Options
) -> tuple[Options, str | None]:
    with database.snapshot() as connection:
        by_supplier = remembered(connection, kind)
    supplier = given.supplier or supplier_named_in(data, name, kind, by_supplier)
    mapped_now = set(map(plain, given.columns))
    earlier = by_supplier.get(supplier or "", {})
    kept = {heading: column for heading, column in earlier.items() if plain(heading) not in mapped_now}
    return replace(given, columns=kept | given.columns), supplier


def _save(
    connection: Connection, kind: ImportKind, records: Sequence[Any], site: str | None, reading: Reading
) -> Saved:
    if kind is ImportKind.SITES:
        names = Names(connection)
        intended = [names.intended(site or each.name) for each in records]
        stored = names.all_stored(NameKind.SITE, intended, registers=False)
        held = held_records(connection, sites, stored.values())
        fitted = [
            _fitted(each, site or each.name, held.get(stored[key], {}), reading)
            for each, key in zip(records, intended, strict=True)
        ]
        return catalogue.save_sites(connection, fitted)
    if kind is ImportKind.DELIVERIES:
        return catalogue.save_deliveries(connection, records)
    return (catalogue.save_tagged_logs if kind is ImportKind.LOGS else catalogue.save_species)(
        connection, records
    )


def _note_strays(connection: Connection, saved: Saved, reading: Reading) -> None:
    """A stem raises its flag only once it is photographed, so its importer is told at once."""
    placed = [
        row
        for change in saved.made
        if (row := change.after or {}).get("site") and None not in (row.get("latitude"), row.get("longitude"))
    ]
    query = select(sites).where(
        one_of(sites.c.name, {row["site"] for row in placed}), sites.c.plot.is_not(None)
    )
    plots = {site.name: site for site in connection.execute(query)}
    places = {
        (row["site"], row["latitude"], row["longitude"]): row["tag"] for row in placed if row["site"] in plots
    }
    strays = [
        tag
        for (site, *position), tag in places.items()
        if metres_beyond_margin(plots[site], (position[0], position[1]))
    ]
    if strays:
        more = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
        reading.note(
            f"By this file, {strays[0]}{more} grew outside the site's plot. Their logs will be flagged."
        )


def _fitted(site: Site, name: str, held: dict[str, Any], reading: Reading) -> Site:
    """Without what would put something worse in the place of what is on record."""
    dropped = set()
    if folded(site.name) != folded(name):
        dropped = {field for field in site.model_fields_set - OF_THE_PLOT if held.get(field)}
        reading.note(
            f"The file calls the site {site.name}. It gives {name} its plot, and only what {name} lacks."
        )
    if site.plot and "Point" in site.plot["type"] and "Polygon" in (held.get("plot") or {}).get("type", ""):
        dropped |= OF_THE_PLOT - ({"area_ha"} if site.area_ha else set())
        reading.note(f"{name} keeps its outline. The file's point for it is not read.")
    kept = {field: getattr(site, field) for field in site.model_fields_set - dropped - {"name"}}
    return Site.model_construct(name=name, **kept)

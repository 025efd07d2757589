"""Importing a file of records: all of it, or none."""

from typing import TypeVar

from endgrain.custody.catalogue import Saved, save_deliveries, save_sites, save_tagged_logs
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.geojson import read_plots
from endgrain.custody.formats.hpr import read_harvest
from endgrain.custody.formats.sheets import read_deliveries, read_sites, read_tagged_logs
from endgrain.custody.records import Delivery, Site, TaggedLog
from endgrain.custody.settling import writing
from endgrain.custody.words import Kind
from endgrain.db.database import Database
from endgrain.errors import EndgrainError
from endgrain.text import storable

Sited = TypeVar("Sited", Delivery, TaggedLog)

LARGEST_FILE = 100_000_000


class Imported(Saved):
    file: str
    counts: dict[str, int]
    """What the file holds: sites, deliveries and declared logs, or stems and logs."""

    @property
    def summary(self) -> str:
        held = ", ".join(f"{name} {count}" for name, count in self.counts.items())
        saved = f"added {self.added}, changed {self.changed}, unchanged {self.unchanged}"
        return f"{self.file}: {held}. Records {saved}."


def import_file(
    database: Database, kind: Kind, data: bytes, name: str, who: str, site: str | None = None
) -> Imported:
    """`site` names the site of a plot or a harvester file, and of a CSV's rows that give none."""
    name = storable(name)
    if len(data) > LARGEST_FILE:
        raise EndgrainError(f"{name} is over the limit of {LARGEST_FILE // 10**6} MB.")
    with blaming("The site"):
        site = site and Site(name=site).name
    if kind is Kind.SITES:
        sites = read_plots(data, name, site) if name.lower().endswith("json") else read_sites(data, name)
        counts = {"sites": len({each.name for each in sites})}
        with writing(database, who) as connection:
            saved = save_sites(connection, sites)
    elif kind is Kind.DELIVERIES:
        deliveries = _at(site, read_deliveries(data, name))
        counts = {
            "deliveries": len(deliveries),
            "declared": sum(len(each.declared or ()) for each in deliveries),
        }
        with writing(database, who) as connection:
            saved = save_deliveries(connection, deliveries)
    else:
        is_harvest = name.lower().endswith((".hpr", ".xml"))
        logs = read_harvest(data, name, site) if is_harvest else _at(site, read_tagged_logs(data, name))
        stems = {each.tag for each in logs if each.kind == "stem"}
        counts = {"stems": len(stems), "logs": len({each.tag for each in logs} - stems)}
        with writing(database, who) as connection:
            saved = save_tagged_logs(connection, logs)
    return Imported(file=name, counts=counts, **saved.model_dump())


def _at(site: str | None, records: list[Sited]) -> list[Sited]:
    return [each if each.site or not site else each.model_copy(update={"site": site}) for each in records]

"""Sites, tagged logs and species from sheets. An empty cell says nothing."""

from endgrain.basics.text import folded
from endgrain.custody.common.records import Site, SpeciesName, TaggedLog
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.reading import NO_OPTIONS, Options, Reading
from endgrain.custody.formats.rows import Cells, agreeing, read_rows
from endgrain.sheets.limits import refuse_over

MOST_SITES = 100_000


def read_sites(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[Site]:
    found: dict[str, Cells] = {}
    sites, spelled = {}, dict[str, str]()
    for row in read_rows(data, name, ImportKind.SITES, options, reading or Reading()):
        with blaming(row.place):
            cells = row.cells
            key = cells["name"] = spelled.setdefault(folded(cells["site"]), cells["site"])
            del cells["site"]
            position = [cells.pop(axis) for axis in ("longitude", "latitude") if axis in cells]
            if len(position) == 1:
                raise ValueError("a position needs both a latitude and a longitude")
            cells |= {"plot": {"type": "Point", "coordinates": position}} if position else {}
            cells |= Site(**cells).model_dump(include={"country"}, exclude_none=True)
            sites[key] = Site(**agreeing(found, key, cells))
        refuse_over(len(sites), MOST_SITES, "sites", name)
    return list(sites.values())


def read_tagged_logs(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[TaggedLog]:
    found: dict[str, Cells] = {}
    for row in read_rows(data, name, ImportKind.LOGS, options, reading or Reading()):
        with blaming(row.place):
            TaggedLog(**agreeing(found, row.cells["tag"], row.cells))  # checked now, while its line is known
    return [TaggedLog(**found.pop(tag)) for tag in list(found)]


def read_species(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[SpeciesName]:
    found: dict[str, Cells] = {}
    names = {}
    for row in read_rows(data, name, ImportKind.SPECIES, options, reading or Reading()):
        with blaming(row.place):
            key = row.cells["name"] = row.cells["name"].casefold()
            names[key] = SpeciesName(**agreeing(found, key, row.cells))
    return list(names.values())

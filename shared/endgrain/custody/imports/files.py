"""From a file of any format to its records."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.records import Delivery, Record, TaggedLog
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.hpr import read_harvest
from endgrain.custody.formats.notes import read_deliveries
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.sheets import read_sites, read_species, read_tagged_logs

MAPS = (".geojson", ".json", ".zip", ".shp", ".gpkg", ".kml", ".kmz", ".gpx")
HARVESTS = (".hpr", ".xml")
SHEET_READERS: dict[ImportKind, Callable[[bytes, str, Options, Reading], Sequence[Record]]] = {
    ImportKind.SITES: read_sites,
    ImportKind.DELIVERIES: read_deliveries,
    ImportKind.LOGS: read_tagged_logs,
    ImportKind.SPECIES: read_species,
}


def format_kind(name: str) -> ImportKind | None:
    """The only kind that a file of this format can hold. A sheet can hold any."""
    suffix = PurePath(f"_{name}").suffix.lower()
    return ImportKind.SITES if suffix in MAPS else ImportKind.LOGS if suffix in HARVESTS else None


def read_records(
    kind: ImportKind, data: bytes, name: str, options: Options, reading: Reading
) -> Sequence[Record]:
    records: Sequence[Record]
    if (only := format_kind(name)) is None:
        records = SHEET_READERS[kind](data, name, options, reading)
    elif only is not kind:
        raise EndgrainError(f"{name} is a file of {only}, not of {kind}. Import it as {only}.")
    elif kind is ImportKind.LOGS:
        reading.form, records = "StanForD 2010", read_harvest(data, name, options.site)
    else:
        from endgrain.custody.formats.plot_files import read_plots

        records = read_plots(data, name, options, reading)
    if options.factor is not None and not reading.converted:
        reading.note(f"The import's factor, {options.factor:g}, is not used: no amount in {name} needs it.")
    if not records:
        raise EndgrainError(f"{name} holds no {kind}, so there is nothing to import.")
    return [_completed(record, options) for record in records]


def counts_of(kind: ImportKind, records: Sequence[Record]) -> dict[str, int]:
    if kind is ImportKind.DELIVERIES:
        declared = sum(len(each.declared or ()) for each in records if isinstance(each, Delivery))
        return {"deliveries": len(records), "declared": declared}
    if kind is ImportKind.LOGS:
        kinds = {each.tag: each.kind for each in records if isinstance(each, TaggedLog)}
        stems = sum(each == "stem" for each in kinds.values())
        return {"stems": stems, "logs": len(kinds) - stems}
    return {kind.value: len(records)}


def _completed(record: Record, options: Options) -> Record:
    given = {"site": options.site, "supplier": options.supplier}
    lacking = {
        field: value
        for field, value in given.items()
        if value and field in type(record).model_fields and getattr(record, field) is None
    }
    return record.model_copy(update=lacking) if lacking else record

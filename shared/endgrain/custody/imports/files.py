"""From a file of any format to its records."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from endgrain.custody.common.records import Delivery, Record, TaggedLog
from endgrain.custody.common.words import Kind
from endgrain.custody.formats.hpr import read_harvest
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.sheets import read_deliveries, read_sites, read_species, read_tagged_logs
from endgrain.errors import EndgrainError

MAPS = (".geojson", ".json", ".zip", ".shp", ".gpkg", ".kml", ".kmz", ".gpx")
HARVESTS = (".hpr", ".xml")
SHEET_READERS: dict[Kind, Callable[[bytes, str, Options, Reading], Sequence[Record]]] = {
    Kind.SITES: read_sites,
    Kind.DELIVERIES: read_deliveries,
    Kind.LOGS: read_tagged_logs,
    Kind.SPECIES: read_species,
}


def format_kind(name: str) -> Kind | None:
    """The only kind that a file of this format can hold. A sheet can hold any."""
    suffix = PurePath(f"_{name}").suffix.lower()
    return Kind.SITES if suffix in MAPS else Kind.LOGS if suffix in HARVESTS else None


def read_records(kind: Kind, data: bytes, name: str, options: Options, reading: Reading) -> Sequence[Record]:
    records: Sequence[Record]
    if (only := format_kind(name)) is None:
        records = SHEET_READERS[kind](data, name, options, reading)
    elif only is not kind:
        raise EndgrainError(f"{name} is a file of {only}, not of {kind}. Import it as {only}.")
    elif kind is Kind.LOGS:
        reading.form, records = "StanForD 2010", read_harvest(data, name, options.site)
    else:
        from endgrain.custody.formats.plot_files import read_plots

        records = read_plots(data, name, options, reading)
    if not records:
        raise EndgrainError(f"{name} holds no {kind}, so there is nothing to import.")
    return [_completed(record, options) for record in records]


def counts_of(kind: Kind, records: Sequence[Record]) -> dict[str, int]:
    if kind is Kind.DELIVERIES:
        declared = sum(len(each.declared or ()) for each in records if isinstance(each, Delivery))
        return {"deliveries": len(records), "declared": declared}
    if kind is Kind.LOGS:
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

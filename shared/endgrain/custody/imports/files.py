"""From a file of any format to its records."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.records import Delivery, Record, TaggedLog
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.hpr import ASK_FOR_HPR, OTHER_MESSAGES, read_harvest
from endgrain.custody.formats.notes import read_deliveries
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.sheets import read_sites, read_species, read_tagged_logs

MAPS = (".geojson", ".json", ".zip", ".shp", ".gpkg", ".kml", ".kmz", ".gpx")
HARVESTS = (".hpr", ".hprz", ".xml")
OTHER_MACHINE_FILES = {
    **{suffix + packed: what for suffix, (_, what) in OTHER_MESSAGES.items() for packed in ("", "z")},
    **dict.fromkeys((".pri", ".prd", ".prl", ".stm", ".ktr"), "in the old StanForD format"),
}
SHEET_READERS: dict[ImportKind, Callable[[bytes, str, Options, Reading], Sequence[Record]]] = {
    ImportKind.SITES: read_sites,
    ImportKind.DELIVERIES: read_deliveries,
    ImportKind.LOGS: read_tagged_logs,
    ImportKind.SPECIES: read_species,
}


def format_kind(name: str) -> ImportKind | None:
    """The only kind that a file of this format can hold. A sheet can hold any."""
    if (suffix := _suffix(name)) in MAPS:
        return ImportKind.SITES
    return ImportKind.LOGS if suffix in (*HARVESTS, *OTHER_MACHINE_FILES) else None


def _suffix(name: str) -> str:
    return PurePath(f"_{name}").suffix.lower()


def read_records(
    kind: ImportKind, data: bytes, name: str, options: Options, reading: Reading
) -> Sequence[Record]:
    records: Sequence[Record]
    if what := OTHER_MACHINE_FILES.get(_suffix(name)):
        raise EndgrainError(f"{name} is {what}. {ASK_FOR_HPR}")
    if _suffix(name) == ".zip" and kind is not ImportKind.SITES:
        raise EndgrainError(f"{name} is a ZIP file. Unpack it, or import it as sites if it holds a map.")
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
    for record in records:
        _complete(record, options)
    return records


def counts_of(kind: ImportKind, records: Sequence[Record]) -> dict[str, int]:
    if kind is ImportKind.DELIVERIES:
        declared = sum(len(each.declared or ()) for each in records if isinstance(each, Delivery))
        return {"deliveries": len(records), "declared": declared}
    if kind is ImportKind.LOGS:
        kinds = {each.tag: each.kind for each in records if isinstance(each, TaggedLog)}
        stems = sum(each == "stem" for each in kinds.values())
        return {"stems": stems, "logs": len(kinds) - stems}
    return {kind.value: len(records)}


def _complete(record: Record, options: Options) -> None:
    for field, value in (("site", options.site), ("supplier", options.supplier)):
        if value and field in type(record).model_fields and getattr(record, field) is None:
            setattr(record, field, value)

"""Sites, deliveries, tagged logs and species from sheets. An empty cell says nothing."""

import math
from collections.abc import Sequence
from typing import Any

from endgrain.basics.text import folded
from endgrain.custody.common.records import Declared, Delivery, Lot, Site, SpeciesName, TaggedLog
from endgrain.custody.common.words import ImportKind, VolumeBasis
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.layouts import MAY_BE_TAGS
from endgrain.custody.formats.reading import Options, Reading
from endgrain.custody.formats.rows import Values, read_rows
from endgrain.sheets.tables import Unmapped

Cells = dict[str, Any]

NO_OPTIONS = Options()
OF_THE_LOAD = ("supplier", "vehicle", "date", "certificate", "claim", "hs_heading", "receiver", "sent_from")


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
            sites[key] = Site(**_agreeing(found, key, cells))
    return list(sites.values())


def read_tagged_logs(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[TaggedLog]:
    found: dict[str, Cells] = {}
    logs = {}
    for row in read_rows(data, name, ImportKind.LOGS, options, reading or Reading()):
        with blaming(row.place):
            cells = dict(_agreeing(found, row.cells["tag"], row.cells))
            if "measured_volume_m3" in cells:
                cells |= {"volume_m3": cells.pop("measured_volume_m3"), "volume_basis": VolumeBasis.MEASURED}
            logs[cells["tag"]] = TaggedLog(**cells)
    return list(logs.values())


def read_species(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[SpeciesName]:
    found: dict[str, Cells] = {}
    names = {}
    for row in read_rows(data, name, ImportKind.SPECIES, options, reading or Reading()):
        with blaming(row.place):
            key = row.cells["name"] = row.cells["name"].casefold()
            names[key] = SpeciesName(**_agreeing(found, key, row.cells))
    return list(names.values())


def read_deliveries(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[Delivery]:
    """One row for each declared log or lot."""
    reading = reading or Reading()
    by_delivery: dict[str, list[Values]] = {}
    for row in read_rows(data, name, ImportKind.DELIVERIES, options, reading):
        by_delivery.setdefault(row.cells["delivery"], []).append(row)
    return [_delivery(name, key, rows, reading) for key, rows in by_delivery.items()]


def _delivery(name: str, key: str, rows: Sequence[Values], reading: Reading) -> Delivery:
    """If its rows give just one site, it holds for them all."""
    sites = {row.cells["site"] for row in rows if "site" in row.cells}
    head: Cells = {"site": min(sites)} if len(sites) == 1 else {}
    tagged: dict[str, Cells] = {}
    lots, references = [], []
    for row in rows:
        with blaming(row.place):
            own = {
                each: row.cells[each]
                for each in (*OF_THE_LOAD, "site", "eudr_references")
                if each in row.cells
            }
            checked = Delivery(name=key, **own)
            _agreeing({key: head}, key, checked.model_dump(include=set(OF_THE_LOAD), exclude_none=True))
            references += checked.eudr_references or []
            line = {each: row.cells[each] for each in Declared.model_fields if each in row.cells}
            if len(sites) == 1:
                line.pop("site", None)
            if "tag" in line:
                if (tag := Declared(**line).tag) in tagged:
                    reading.note(f"{row.place} repeats the tag {tag}, which is declared once.")
                _agreeing(tagged, tag, line)
            elif _is_sum(line, tagged):
                reading.note(f"{row.place} is not read: it is the total of {key}.")
            elif line.keys() & {"species", "volume_m3", "site"}:
                lots.append(Lot(**{each: line[each] for each in Lot.model_fields if each in line}))
    if not tagged:
        _refuse_unread_tags(name, key, rows)
    if not tagged and all("log_count" in row.cells for row in rows):
        head["log_count"] = sum(row.cells["log_count"] for row in rows)
    if references:
        head["eudr_references"] = list(dict.fromkeys(references))
    if tagged:
        head["declared"] = [Declared(**line) for _, line in sorted(tagged.items())]
    if tagged or lots:
        head["lots"] = lots or None
    with blaming(f"{name}, delivery {key}"):
        return Delivery(name=key, **head)


def _is_sum(line: Cells, tagged: dict[str, Cells]) -> bool:
    if "volume_m3" not in line or "species" in line or not tagged:
        return False
    above = sum(each.get("volume_m3", 0) for each in tagged.values())
    return math.isclose(line["volume_m3"], above, rel_tol=0.01)


def _refuse_unread_tags(name: str, key: str, rows: Sequence[Values]) -> None:
    """Without its list, any load from the right site would pass as matched."""
    suspects = [
        heading
        for heading in rows[0].unknown
        if any(texts := {row.unknown.get(heading, "") for row in rows})
        and (
            len(rows) == len(texts) > 1
            or MAY_BE_TAGS.search(heading)
            or (len(texts) > 1 and _are_alike(rows))
        )
    ]
    if suspects:
        raise Unmapped(
            f"{name} gives no tag for the logs of {key}, and {' or '.join(map(repr, suspects[:5]))} may hold "
            "them. Say which column is `tag`, or that it is not to be read.",
            list(rows[0].unknown),
        )


def _are_alike(rows: Sequence[Values]) -> bool:
    return all(row.cells == rows[0].cells for row in rows)


def _agreeing(found: dict[str, Cells], key: str, cells: Cells) -> Cells:
    """Rows about one thing may add to each other, and must not contradict. Returns all that they say."""
    earlier = found.setdefault(key, {})
    for column, value in cells.items():
        if _meant(earlier.setdefault(column, value)) != _meant(value):
            raise ValueError(f"an earlier row gives {key} another {column}, {earlier[column]}")
    return earlier


def _meant(value: object) -> object:
    return folded(value) if isinstance(value, str) else value

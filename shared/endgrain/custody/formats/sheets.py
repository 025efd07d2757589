"""Sites, deliveries and tagged logs from CSV. An empty cell says nothing."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from endgrain.custody.formats.cells import ROUNDED, read_date, read_number
from endgrain.custody.formats.faults import blaming
from endgrain.custody.records import Declared, Delivery, Site, TaggedLog
from endgrain.dates import order_shown_by, read_time
from endgrain.sheets import read_sheet
from endgrain.text import as_shown

Columns = Mapping[str, tuple[str, ...]]

NOT_A_RECORD = re.compile(r"(grand |sub-?)?totals?:?|```", re.IGNORECASE)

SITE = ("harvest site", "site name")
TAG = ("log", "log tag", "log id", "log number", "log no", "tag number", "tag no")
SITE_COLUMNS: Columns = {
    "site": (*SITE, "name", "ProductionPlace"),
    "supplier": ("producer", "ProducerName"),
    "country": ("ProducerCountry",),
    "permit": ("permit number", "felling permit"),
    "eudr_reference": ("eudr", "dds reference", "reference"),
    "time_zone": (),
    "area_ha": ("area", "hectares"),
    "margin_m": (),
    "latitude": ("lat",),
    "longitude": ("lon", "lng"),
}
DELIVERY_COLUMNS: Columns = {
    "delivery": ("delivery note", "delivery number", "load", "name"),
    "tag": TAG,
    "site": SITE,
    "supplier": (),
    "vehicle": ("truck",),
    "date": ("delivery date", "delivered"),
}
LOG_COLUMNS: Columns = {
    "tag": TAG,
    "site": SITE,
    "parent": ("parent tag", "cut from"),
    "species": (),
    "length_cm": (),
    "diameter_mm": (),
    "volume_m3": ("volume m³",),
    "cut_at": ("cut", "date"),
    "latitude": ("lat",),
    "longitude": ("lon", "lng"),
    "first_end": ("end", "end 1"),
    "second_end": ("other end", "end 2"),
}


def _time(text: str) -> str:
    return read_time(text, order_shown_by(text)).isoformat()


PLAUSIBLE = {
    "area_ha": (0.01, 999),
    "margin_m": (10, 1e5),
    "length_cm": (20, 15_000),
    "diameter_mm": (20, 12_000),
    "volume_m3": (0, 500),
    "latitude": (-90, 90),
    "longitude": (-180, 180),
}
READERS: dict[str, Callable[[str], object]] = {
    **{column: partial(read_number, plausible=bounds) for column, bounds in PLAUSIBLE.items()},
    "date": read_date,
    "cut_at": _time,
}


def read_sites(data: bytes, name: str) -> list[Site]:
    found: dict[str, dict[str, Any]] = {}
    sites = []
    for place, cells in _rows(data, name, SITE_COLUMNS, "site"):
        with blaming(place):
            cells["name"] = cells.pop("site")
            position = [cells.pop(axis) for axis in ("longitude", "latitude") if axis in cells]
            if len(position) == 1:
                raise ValueError("a position needs both a latitude and a longitude")
            cells |= {"plot": {"type": "Point", "coordinates": position}} if position else {}
            sites.append(Site(**_agreeing(found, cells["name"], cells)))
    return sites


def read_tagged_logs(data: bytes, name: str) -> list[TaggedLog]:
    found: dict[str, dict[str, Any]] = {}
    logs = []
    for place, cells in _rows(data, name, LOG_COLUMNS, "tag"):
        with blaming(place):
            logs.append(TaggedLog(**_agreeing(found, cells["tag"], cells)))
    return logs


def read_deliveries(data: bytes, name: str) -> list[Delivery]:
    """One row for each declared log. If a delivery's rows give just one site, it holds for them all."""
    heads: dict[str, dict[str, Any]] = {}
    lines: dict[str, dict[str, dict[str, Any]]] = {}
    sites: dict[str, set[str]] = {}
    for place, cells in _rows(data, name, DELIVERY_COLUMNS, "delivery"):
        with blaming(place):
            line: dict[str, Any] = {
                column: cells.pop(column) for column in ("tag", "site") if column in cells
            }
            key = Delivery(name=cells.pop("delivery"), site=line.get("site"), **cells).name
            _agreeing(heads, key, cells)
            sites.setdefault(key, set()).update([line["site"]] if "site" in line else [])
            if "tag" in line:
                _agreeing(lines.setdefault(key, {}), Declared(**line).tag, line)
    deliveries = []
    for key, head in heads.items():
        with blaming(f"{name}, delivery {key}"):
            only = {"site": min(sites[key])} if len(sites[key]) == 1 else {}
            listed = sorted(lines.get(key, {}).items())
            declared = [Declared(tag=tag, site=None if only else line.get("site")) for tag, line in listed]
            deliveries.append(
                Delivery(name=key, **head, **only, **({"declared": declared} if declared else {}))
            )
    return deliveries


def _rows(data: bytes, name: str, columns: Columns, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for row in read_sheet(data, name, columns, [key]):
        if NOT_A_RECORD.fullmatch(row.cells[key]):
            continue
        place, cells = f"{name}, line {row.line}", {}
        for column, typed in row.cells.items():
            text = as_shown(typed)
            if column in PLAUSIBLE:
                text = text.removesuffix(f" {column.rpartition('_')[2]}")  # its own unit
            with blaming(f"{place}: {column} {text[:60]!r}"):
                if column not in READERS and ROUNDED.fullmatch(text):
                    raise ValueError("a spreadsheet has rounded this number; format its column as text")
                if text:
                    cells[column] = READERS.get(column, str)(text)
                elif column == key:
                    raise ValueError("every row needs one")
        yield place, cells


def _agreeing(found: dict[str, dict[str, Any]], key: str, cells: dict[str, Any]) -> dict[str, Any]:
    """Rows about one thing may add to each other, and must not contradict. Returns all that they say."""
    earlier = found.setdefault(key, {})
    for column, value in cells.items():
        if earlier.setdefault(column, value) != value:
            raise ValueError(f"an earlier row gives {key} another {column}, {earlier[column]}")
    return earlier

"""Harvest sites from GeoJSON."""

import json
import re
from collections.abc import Mapping
from typing import Any

from endgrain.custody.formats.cells import read_number
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.sheets import PLAUSIBLE, SITE_COLUMNS
from endgrain.custody.plots import Geometry, clean_plot, joined
from endgrain.custody.records import Site
from endgrain.errors import EndgrainError
from endgrain.text import as_shown


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def read_plots(data: bytes, name: str, site: str | None) -> list[Site]:
    """Features with one name are parcels of one site. `site` gives them all that name."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise EndgrainError(f"{name} is not GeoJSON: {error}.") from None
    features = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(features, list) or not all(isinstance(feature, dict) for feature in features):
        raise EndgrainError(f"{name} is not a GeoJSON feature, feature collection or geometry.")
    parcels: dict[str, list[tuple[dict[str, Any], Geometry]]] = {}
    for number, feature in enumerate(features, start=1):
        with blaming(f"{name}, feature {number}"):
            geometry, properties = feature.get("geometry", feature), feature.get("properties") or {}
            if not isinstance(geometry, dict) or not isinstance(properties, dict):
                raise ValueError("it has no geometry, or its properties are not an object")
            fields = _fields(properties)
            key = site or fields.get("site")
            if not key:
                raise ValueError(
                    "it has no `name` or `ProductionPlace`; add one, or name the site when importing"
                )
            parcels.setdefault(key, []).append((fields, clean_plot(geometry)))
    return [_site(name, key, each) for key, each in parcels.items()]


def _fields(properties: Mapping[str, Any]) -> dict[str, Any]:
    given = {_plain(key): value for key, value in properties.items() if value not in (None, "")}
    fields: dict[str, Any] = {}
    for column, others in SITE_COLUMNS.items():
        values = [given[key] for key in map(_plain, (column, *others)) if key in given]
        if values and column not in ("latitude", "longitude"):
            is_typed = column in PLAUSIBLE and isinstance(values[0], str)
            fields[column] = (
                read_number(values[0], PLAUSIBLE[column]) if is_typed else as_shown(str(values[0]))
            )
    return fields


def _site(name: str, key: str, parcels: list[tuple[dict[str, Any], Geometry]]) -> Site:
    with blaming(f"{name}, site {key}"):
        fields = {column: value for each, _ in parcels for column, value in each.items() if column != "site"}
        areas = [float(each["area_ha"]) for each, _ in parcels if "area_ha" in each]
        # None is given too, because an old area must not outlive its plot.
        fields["area_ha"] = sum(areas) if len(areas) == len(parcels) else None
        return Site(name=key, plot=joined([plot for _, plot in parcels]), **fields)

"""Plots as the EUDR's information system takes them."""

import json
from collections.abc import Sequence
from typing import Any

import shapely
from shapely.geometry import shape

from endgrain.custody.plots import DECIMALS, LARGEST_POINT_PLOT_HA
from endgrain.custody.problems import Conflict
from endgrain.custody.records import Site
from endgrain.custody.registry import hectares


def eudr_geojson(sites: Sequence[Site]) -> bytes:
    """No site is left out silently: one that cannot be written stops the export."""
    if not sites:
        raise Conflict("No harvest site is known for that, so there is no plot to export.")
    if faults := [f"{site.name} {fault}" for site in sites if (fault := _fault(site))]:
        raise Conflict(f"The plots cannot be exported: {'; '.join(faults[:10])}.")
    return f'{{"type": "FeatureCollection", "features": [\n{", ".join(map(_feature, sites))}]}}\n'.encode()


def _fault(site: Site) -> str | None:
    if site.plot is None or site.country is None:
        return f"has no {'plot' if site.plot is None else 'country'}"
    parts = shapely.get_parts(shape(site.plot))
    if shapely.get_num_interior_rings(parts).any():
        return "has a hole in its plot, and must be drawn as polygons without one"
    if "Point" in site.plot["type"] and (site.area_ha or 0) > LARGEST_POINT_PLOT_HA * len(parts):
        return f"is over {LARGEST_POINT_PLOT_HA:g} ha, and needs a polygon"
    return None


def _feature(site: Site) -> str:
    properties = {
        "ProducerName": site.supplier,
        "ProducerCountry": site.country,
        "ProductionPlace": site.name,
        "Area": hectares(site),
    }
    given = json.dumps(
        {name: value for name, value in properties.items() if value is not None}, ensure_ascii=False
    )
    plot = site.plot or {}
    geometry = f'{{"type": "{plot["type"]}", "coordinates": {_written_out(plot["coordinates"])}}}'
    return f'{{"type": "Feature", "properties": {given}, "geometry": {geometry}}}\n'


def _written_out(value: Any) -> str:
    """With trailing zeros, which the json module would drop."""
    return f"[{', '.join(map(_written_out, value))}]" if isinstance(value, list) else f"{value:.{DECIMALS}f}"

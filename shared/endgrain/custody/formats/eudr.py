"""Plots as the EUDR's information system takes them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from endgrain.custody.answers.papers import hectares
from endgrain.custody.common.countries import country_code
from endgrain.custody.common.plots import DECIMALS, LARGEST_POINT_PLOT_HA, Geometry, area_of, without_holes
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.records import Parcel, Site

Feature = dict[str, Any]

SMALLEST_PLOT_HA = 0.0001
TOO_LARGE = f"is over {LARGEST_POINT_PLOT_HA:g} ha at one point, and needs a polygon"
LARGEST_FILE = 25_000_000


def eudr_features(sites: Sequence[Site]) -> tuple[list[Feature], dict[str, str]]:
    """A feature for each polygon or point; and by site, why it has none."""
    features, faults = [], {}
    for site in sites:
        try:
            if not (own := list(_features(site))):
                raise ValueError(f"is under {SMALLEST_PLOT_HA} ha")
            features += own
        except ValueError as error:
            faults[site.name] = f"{site.name} {error}"
    return features, faults


def refuse_faults(faults: Mapping[str, str]) -> None:
    if faults:
        raise Conflict(f"The plots cannot be exported: {'; '.join(list(faults.values())[:10])}.")


def feature_collection(features: Sequence[Feature], **members: object) -> str:
    others = "".join(
        f"{json.dumps(name)}: {json.dumps(each, ensure_ascii=False)},\n" for name, each in members.items()
    )
    text = f'{{"type": "FeatureCollection", {others}"features": [\n{", ".join(map(_written, features))}]}}\n'
    if len(text.encode()) > LARGEST_FILE:
        raise Conflict(
            f"The plots take over {LARGEST_FILE // 10**6} MB, which is the limit. Export a shorter period."
        )
    return text


def _features(site: Site) -> Iterator[Feature]:
    if site.plot is None:
        raise ValueError("has no plot")
    if "Point" in site.plot["type"] and (site.area_ha or 0) > LARGEST_POINT_PLOT_HA * max(
        len(site.parcels or ()), 1
    ):
        raise ValueError(TOO_LARGE)
    whole = Parcel.model_construct(plot=site.plot, area_ha=hectares(site))
    for parcel in site.parcels or [whole]:
        if not (country := parcel.country or site.country):
            raise ValueError("has no country")
        try:
            code = country_code(country)
        except ValueError as error:
            raise ValueError(f"has the country {country}, but {error}") from None
        for geometry, area in _pieces(parcel):
            properties = {
                "ProducerName": parcel.supplier or site.supplier,
                "ProducerCountry": code,
                "ProductionPlace": site.name,
                "Area": area,
            }
            given = {name: value for name, value in properties.items() if value is not None}
            yield {"type": "Feature", "properties": given, "geometry": geometry}


def _pieces(parcel: Parcel) -> list[tuple[Geometry, float | None]]:
    if "Point" in parcel.plot["type"]:
        if (parcel.area_ha or 0) > LARGEST_POINT_PLOT_HA:
            raise ValueError(TOO_LARGE)
        return [(parcel.plot, parcel.area_ha and max(parcel.area_ha, SMALLEST_PLOT_HA))]
    pieces = [(piece, area) for piece in without_holes(parcel.plot) if (area := area_of(piece))]
    return [(piece, parcel.area_ha or area if len(pieces) == 1 else area) for piece, area in pieces]


def _written(feature: Feature) -> str:
    given, plot = json.dumps(feature["properties"], ensure_ascii=False), feature["geometry"]
    geometry = f'{{"type": "{plot["type"]}", "coordinates": {_written_out(plot["coordinates"])}}}'
    return f'{{"type": "Feature", "properties": {given}, "geometry": {geometry}}}\n'


def _written_out(value: Any) -> str:
    """With trailing zeros, which the json module would drop."""
    return f"[{', '.join(map(_written_out, value))}]" if isinstance(value, list) else f"{value:.{DECIMALS}f}"

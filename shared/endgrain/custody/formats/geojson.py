"""The features of a GeoJSON file."""

import json
import re
from typing import Any

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.plots import shape_of
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.features import CoordinateSystem, Feature
from endgrain.custody.formats.reading import Reading


def read_geojson(data: bytes, name: str, reading: Reading) -> list[Feature]:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise EndgrainError(f"{name} is not GeoJSON: {error}.") from None
    features = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(features, list) or not all(isinstance(feature, dict) for feature in features):
        raise EndgrainError(f"{name} is not a GeoJSON feature, feature collection or geometry.")
    with blaming(name):
        common = _system(document)
    reading.form = f"GeoJSON in {common.name if common else 'WGS 84'}"
    found = []
    for number, feature in enumerate(features, start=1):
        with blaming(place := f"{name}, feature {number}"):
            geometry, properties = feature.get("geometry", feature), feature.get("properties") or {}
            if not isinstance(geometry, dict) or not isinstance(properties, dict):
                raise ValueError("it has no geometry, or its properties are not an object")
            system, shape = _system(geometry) or _system(feature) or common, shape_of(geometry)
            found.append(Feature(place, system.in_wgs84(shape) if system else shape, properties))
    return found


def _system(member: dict[str, Any]) -> CoordinateSystem | None:
    """The first version of GeoJSON let a file name its own, and GIS programs still do."""
    if not (named := member.get("crs")):
        return None
    written = json.dumps(named)
    if re.search(r"CRS:?84", written):
        return CoordinateSystem("OGC:CRS84")
    if code := re.search(r'EPSG(?::[\d.]*:|:|/[\d.]+/|".*"code": "?)(\d+)', written, re.IGNORECASE):
        return CoordinateSystem(f"EPSG:{code[1]}")
    raise ValueError(f"its `crs`, {written[:80]}, gives no EPSG code")

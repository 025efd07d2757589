"""The features of a GeoJSON file."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count
from typing import Any

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.plots import shape_of
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.features import CoordinateSystem, Feature
from endgrain.custody.formats.json_stream import members_of
from endgrain.custody.formats.reading import Reading

OF_A_FEATURE = ("type", "crs", "geometry", "properties", "coordinates", "geometries", "features")
NO_FEATURES = "is not a GeoJSON feature, feature collection or geometry."
_system_named = lru_cache(16)(CoordinateSystem)


def read_geojson(data: bytes, name: str, reading: Reading) -> Iterator[Feature]:
    named = None
    if b"crs" in data or b"\0" in data[:4]:  # it may stand after the features
        _, named = next(filter(lambda member: member[0] == "crs", _members(data, name)), (None, None))
    with blaming(name):
        common = _system({"crs": named})
    reading.form = f"GeoJSON in {common.name if common else 'WGS 84'}"
    # A loop would hold on to each feature's JSON while the next is read.
    places = (f"{name}, feature {number}" for number in count(1))
    yield from map(partial(_feature, common), _features(data, name), places)


def _feature(common: CoordinateSystem | None, feature: dict[str, Any], place: str) -> Feature:
    with blaming(place):
        geometry, properties = feature.get("geometry", feature), feature.get("properties") or {}
        if not isinstance(geometry, dict) or not isinstance(properties, dict):
            raise ValueError("it has no geometry, or its properties are not an object")
        system, shape = _system(geometry) or _system(feature) or common, shape_of(geometry)
        flat = {key: str(each) if isinstance(each, list | dict) else each for key, each in properties.items()}
        return Feature(place, system.in_wgs84(shape) if system else shape, flat)


def _members(data: bytes, name: str) -> Iterator[tuple[str | None, Any]]:
    if data[:100].lstrip().startswith(b"["):
        raise EndgrainError(f"{name} {NO_FEATURES}")
    try:
        yield from members_of(data, "features")
    except UnicodeDecodeError:
        raise EndgrainError(f"{name} is not GeoJSON, which is UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise EndgrainError(f"{name} is not GeoJSON that can be read: {error}.") from None


def _features(data: bytes, name: str) -> Iterator[dict[str, Any]]:
    """Of a collection, or else the one feature or geometry that the file is."""
    document = {}
    for key, value in _members(data, name):
        if (key is None and not isinstance(value, dict)) or (key == "features" and value != []):
            raise EndgrainError(f"{name} {NO_FEATURES}")
        if key is None:
            yield value
        elif key in OF_A_FEATURE:
            document[key] = value
        del value
    if "features" not in document:
        yield document


def _system(member: dict[str, Any]) -> CoordinateSystem | None:
    """The first version of GeoJSON let a file name its own, and GIS programs still do."""
    if not (named := member.get("crs")):
        return None
    written = json.dumps(named)
    if re.search(r"CRS:?84", written):
        return _system_named("OGC:CRS84")
    if code := re.search(r'EPSG(?::[\d.]*:|:|/[\d.]+/|".*"code": "?)(\d+)', written, re.IGNORECASE):
        return _system_named(f"EPSG:{code[1]}")
    raise ValueError(f"its `crs`, {written[:80]}, gives no EPSG code")

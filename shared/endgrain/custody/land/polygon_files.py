"""A layer from polygons, in any of the formats that plots are read from."""

from collections.abc import Iterator

import shapely
from shapely.geometry.base import BaseGeometry

from endgrain.basics.errors import EndgrainError
from endgrain.custody.formats.features import Feature
from endgrain.custody.formats.geojson import read_geojson
from endgrain.custody.formats.maps import read_map
from endgrain.custody.formats.reading import Reading
from endgrain.custody.land.ground import mended, polygons_in
from endgrain.custody.land.pieces import LayerFile, Piece

LARGEST_GEOJSON = 200_000_000
"""It takes about ten times its size in memory."""
MOST_FEATURES = 500_000
MOST_PIECE_POINTS = 1000
SMALLEST_PIECE_DEGREES = 1e-5


def read_polygons(data: bytes, name: str) -> LayerFile:
    reading = Reading()
    features = _features(data, name, reading)
    polygons, without_area = [], 0
    for feature in features:
        west, south, east, north = feature.shape.bounds
        if not feature.shape.is_empty and not (-181 < west <= east < 181 and -90 <= south <= north <= 90):
            raise EndgrainError(
                f"{feature.place}: it is not in WGS84 degrees, as [longitude, latitude], "
                "and no other system is named."
            )
        own = list(polygons_in(mended(feature.shape)))
        polygons += own
        without_area += not own
    if not polygons:
        raise EndgrainError(f"{name} holds no polygon. Points and lines cover no ground.")
    if without_area:
        reading.note(f"Features that are not polygons are left out: {without_area:,} of {len(features):,}.")
    small = [piece for polygon in polygons for piece in _cut_small(polygon)]
    sides = shapely.bounds(small).tolist()
    pieces = [Piece._make([*bounds, wkb]) for bounds, wkb in zip(sides, shapely.to_wkb(small), strict=True)]
    return LayerFile(reading.form, pieces, reading.notes, polygons=len(polygons))


def _features(data: bytes, name: str, reading: Reading) -> list[Feature]:
    if not name.lower().endswith("json"):
        return read_map(data, name, reading, MOST_FEATURES)
    if len(data) > LARGEST_GEOJSON:
        raise EndgrainError(f"{name} is over {LARGEST_GEOJSON // 10**6} MB. Export it as a GeoPackage.")
    return read_geojson(data, name, reading)


def _cut_small(polygon: BaseGeometry) -> Iterator[BaseGeometry]:
    """Halves a detailed outline until its pieces are quick to work with."""
    west, south, east, north = polygon.bounds
    wide, high = east - west, north - south
    if shapely.get_num_coordinates(polygon) <= MOST_PIECE_POINTS or max(wide, high) < SMALLEST_PIECE_DEGREES:
        yield polygon
        return
    x, y = west + wide / 2, south + high / 2
    halves = (
        [(west, south, x, north), (x, south, east, north)]
        if wide > high
        else [(west, south, east, y), (west, y, east, north)]
    )
    for half in halves:
        for part in polygons_in(polygon & shapely.box(*half)):
            yield from _cut_small(part)

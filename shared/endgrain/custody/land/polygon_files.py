"""A layer from polygons, in any of the formats that plots are read from."""

from collections.abc import Iterator

import shapely
from shapely.geometry.base import BaseGeometry

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.antimeridian import cut
from endgrain.custody.formats.geojson import read_geojson
from endgrain.custody.formats.maps import read_map
from endgrain.custody.formats.reading import Reading
from endgrain.custody.land.ground import mended, polygons_in
from endgrain.custody.land.pieces import LayerFile, Piece
from endgrain.sheets.limits import refuse_over

LARGEST_FILE = 200_000_000
MOST_POLYGONS = 500_000
MOST_CORNERS = 10_000_000
MOST_PIECE_POINTS = 1000
SMALLEST_PIECE_DEGREES = 1e-5


def read_polygons(data: bytes, name: str) -> LayerFile:
    if len(data) > LARGEST_FILE:
        raise EndgrainError(f"{name} is over {LARGEST_FILE // 10**6} MB. Cut out the part that you buy from.")
    reading, pieces = Reading(), list[Piece]()
    is_geojson = name.lower().endswith("json")
    features = polygons = corners = without_area = 0
    for feature in (
        read_geojson(data, name, reading) if is_geojson else read_map(data, name, reading, MOST_POLYGONS)
    ):
        west, south, east, north = feature.shape.bounds
        if not feature.shape.is_empty and not (-181 < west <= east < 181 and -90 <= south <= north <= 90):
            raise EndgrainError(
                f"{feature.place}: it is not in WGS84 degrees, as [longitude, latitude], "
                "and no other system is named."
            )
        own = [part for each in polygons_in(feature.shape) for part in polygons_in(cut(each))]
        own = list(polygons_in(mended(own[0] if len(own) == 1 else shapely.MultiPolygon(own))))
        features, polygons, without_area = features + 1, polygons + len(own), without_area + (not own)
        corners += int(shapely.get_num_coordinates(feature.shape))
        refuse_over(max(features, polygons), MOST_POLYGONS, "features or polygons", name)
        refuse_over(corners, MOST_CORNERS, "corners", name)
        pieces += (Piece._make([*each.bounds, each.wkb]) for part in own for each in _cut_small(part))
    if not polygons:
        raise EndgrainError(f"{name} holds no polygon. Points and lines cover no ground.")
    if without_area:
        reading.note(f"Features that are not polygons are left out: {without_area:,} of {features:,}.")
    return LayerFile(reading.form, pieces, reading.notes, polygons=polygons)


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

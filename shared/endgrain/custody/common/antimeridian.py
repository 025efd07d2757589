"""Shapes that cross the 180th meridian, where longitudes jump from 180 to -180.

Such a shape is stored and compared cut in two, as GeoJSON asks, and is measured joined. Shapely is
imported on use, since it would slow the start of every query.
"""

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry


def joined(shape: "BaseGeometry") -> "BaseGeometry":
    """With longitudes that run on past 180, if the shape then takes less than half the world."""
    import shapely

    west, _, east, _ = shape.bounds
    if not 180 < east - west <= 360:
        return shape
    moved = shapely.transform(shape, lambda points: points + (points < 0) * (360, 0))
    west, _, east, _ = moved.bounds
    return moved if 0 < east - west < 180 else shape


def cut(shape: "BaseGeometry") -> "BaseGeometry":
    """A polygon that crosses the meridian becomes one on either side. Any other shape is returned itself."""
    import shapely

    west, _, east, _ = shape.bounds
    if not (shape.geom_type.endswith("Polygon") and (west < -180 or east > 180 or east - west > 180)):
        return shape
    parts = list(shapely.get_parts(shape))
    if (pieces := [piece for part in parts for piece in _pieces(joined(part))]) == parts:
        return shape
    return pieces[0] if len(pieces) == 1 else shapely.MultiPolygon(cast("list[shapely.Polygon]", pieces))


def moved_east(shape: "BaseGeometry", degrees: float) -> "BaseGeometry":
    import shapely.affinity

    return shapely.affinity.translate(shape, degrees) if degrees else shape


def _pieces(polygon: "BaseGeometry") -> list["BaseGeometry"]:
    import shapely

    west, south, east, north = polygon.bounds
    if west >= -180 and east <= 180:
        return [polygon]
    world = shapely.box(-180, south, 180, north)
    whole = shapely.make_valid(polygon, method="structure")
    parts = shapely.get_parts([moved_east(whole, turn) & world for turn in (0, -360, 360)])
    return [part for part in parts if part.area]

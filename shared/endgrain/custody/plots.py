"""Harvest plots: GeoJSON geometries in WGS84, and distances on them.

Shapely is imported on use, since it would slow the start of every query.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

Geometry = dict[str, Any]

DECIMALS = 6
MOST_VERTICES = 100_000
LARGEST_POINT_PLOT_HA = 4.0
DEFAULT_MARGIN_M = 100.0
"""A phone under trees is off by tens of metres, and logs are stacked at the roadside."""
EQUATOR_M, ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438
KINDS = ("Point", "MultiPoint", "Polygon", "MultiPolygon")


def clean_plot(geometry: Mapping[str, Any]) -> Geometry:
    """Flat, closed, rounded to six decimals and wound as GeoJSON asks. Raises ValueError with the cause."""
    import shapely

    if geometry.get("type") not in KINDS:
        raise ValueError(f"a plot must be a polygon or a point, not {str(geometry.get('type'))[:40]}")
    try:
        plot = shapely.force_2d(shapely.geometry.shape(dict(geometry)))
    except Exception as error:  # shapely raises many kinds of error on malformed coordinates
        raise ValueError("the plot's coordinates are malformed") from error
    points = shapely.get_coordinates(plot)
    if not 0 < len(points) <= MOST_VERTICES:
        raise ValueError(f"a plot needs between 1 and {MOST_VERTICES:,} points")
    if not (abs(points) <= (180, 90)).all():
        raise ValueError("the plot is not in WGS84 degrees, as [longitude, latitude]; export it as EPSG:4326")
    plot = shapely.transform(plot, lambda points: points.round(DECIMALS))
    if not plot.is_valid:
        raise ValueError(f"the plot's outline is not valid: {shapely.is_valid_reason(plot)}")
    plot = shapely.orient_polygons(shapely.remove_repeated_points(plot))
    return {"type": plot.geom_type, "coordinates": _listed(shapely.geometry.mapping(plot)["coordinates"])}


def joined(plots: list[Geometry]) -> Geometry:
    """One site's several parcels as one geometry."""
    import shapely

    return (
        plots[0]
        if len(plots) == 1
        else clean_plot(
            shapely.geometry.mapping(shapely.union_all([shapely.geometry.shape(p) for p in plots]))
        )
    )


def in_metres(geometry: "BaseGeometry", around: "BaseGeometry") -> "BaseGeometry":
    """East and north of a centre. Over a plot's few kilometres the ellipsoid is flat enough."""
    import shapely

    centre = around.centroid
    latitude = math.radians(centre.y)
    squeeze = 1 - ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    radii = (math.cos(latitude) / squeeze**0.5, (1 - ECCENTRICITY_SQUARED) / squeeze**1.5)
    scale = [math.radians(radius) * EQUATOR_M for radius in radii]
    return shapely.transform(geometry, lambda points: (points - (centre.x, centre.y)) * scale)


def area_of(plot: Geometry) -> float | None:
    """Hectares, or None for a point."""
    import shapely

    outline = shapely.geometry.shape(plot)
    return round(in_metres(outline, outline).area / 10_000, 4) or None


def metres_outside(plot: Geometry, area_ha: float | None, latitude: float, longitude: float) -> float:
    """A point stands for a circle of the stated area."""
    import shapely

    outline = shapely.geometry.shape(plot)
    radius = 0 if outline.area else math.sqrt((area_ha or LARGEST_POINT_PLOT_HA) * 10_000 / math.pi)
    position = in_metres(shapely.Point(longitude, latitude), outline)
    return max(0.0, float(in_metres(outline, outline).distance(position)) - radius)


def _listed(value: Any) -> Any:
    return [_listed(each) for each in value] if isinstance(value, tuple | list) else value

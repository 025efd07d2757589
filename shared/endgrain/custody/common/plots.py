"""Harvest plots: GeoJSON geometries in WGS84, and distances on them.

Shapely is imported on use, since it would slow the start of every query.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from endgrain.custody.common.antimeridian import cut, joined, moved_east

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

Geometry = dict[str, Any]
Polygons = list[list[list[tuple[float, float]]]]
"""The coordinates of a GeoJSON MultiPolygon."""

DECIMALS = 6
STEP = 10.0**-DECIMALS
MOST_VERTICES = 100_000
MOST_MENDED = 0.01
"""The share of its area that mending an outline may change."""
LARGEST_POINT_PLOT_HA = 4.0
DEFAULT_MARGIN_M = 100.0
"""A phone under trees is off by tens of metres, and logs are stacked at the roadside."""
EQUATOR_M, ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438
KINDS = ("Point", "MultiPoint", "Polygon", "MultiPolygon")


def shape_of(geometry: Mapping[str, Any]) -> "BaseGeometry":
    import shapely

    try:
        shape = shapely.force_2d(shapely.geometry.shape(dict(geometry)))
    except Exception as error:  # shapely raises many kinds of error on malformed coordinates
        raise ValueError("the plot's type or coordinates are malformed") from error
    if not (abs(shapely.get_coordinates(shape)) < math.inf).all():
        raise ValueError("one of the plot's coordinates is not a number")
    return shape


def stored_shape(plot: Geometry) -> "BaseGeometry":
    """Release 0.2.0 stored a plot across the 180th meridian without cutting it."""
    import shapely

    return cut(shapely.geometry.shape(plot))


def clean_plot(geometry: Mapping[str, Any]) -> Geometry:
    """Flat, closed, rounded to six decimals, and wound and cut as GeoJSON asks. Raises ValueError."""
    import shapely

    if geometry.get("type") not in KINDS:
        raise ValueError(f"a plot must be a polygon or a point, not {str(geometry.get('type'))[:40]}")
    plot = shape_of(geometry)
    points = shapely.get_coordinates(plot)
    if not 0 < len(points) <= MOST_VERTICES:
        raise ValueError(f"a plot needs between 1 and {MOST_VERTICES:,} points")
    # Map programs let an outline run on past 180 degrees.
    runs_on = plot.area and abs(points[:, 0]).min() < 180
    if not (abs(points) <= (181 if runs_on else 180, 90)).all():
        raise ValueError(
            "the plot is not in WGS84 degrees, as [longitude, latitude], and no other system is named"
        )
    if "Polygon" in plot.geom_type and (not plot.is_valid or cut(plot) is not plot):
        parts = _mended([joined(part) for part in shapely.get_parts(plot)])
        plot = shapely.union_all([cut(part) for part in parts])
    if not _rounded(plot).is_valid:  # rounding has made two edges meet
        plot = shapely.set_precision(plot, STEP)
    if plot.is_empty:
        raise ValueError("the plot is too small to have an outline")
    plot = shapely.orient_polygons(shapely.remove_repeated_points(_rounded(plot)))
    return {"type": plot.geom_type, "coordinates": _listed(shapely.geometry.mapping(plot)["coordinates"])}


def _rounded(shape: "BaseGeometry") -> "BaseGeometry":
    import shapely

    return shapely.transform(shape, lambda points: points.round(DECIMALS))


def _mended(polygons: Sequence["BaseGeometry"]) -> list["BaseGeometry"]:
    """Only where that leaves the same land, as for a walk with a small loop or a sliver with no width."""
    import shapely

    mended = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
    areas = shapely.area(mended)
    if not areas.any() or abs(areas - shapely.area(polygons)).sum() > MOST_MENDED * areas.sum():
        faulty = min(polygons, key=lambda each: each.is_valid)
        raise ValueError(f"the plot's outline is not valid: {shapely.is_valid_reason(faulty)}")
    return list(mended)


def outline_of(parcels: Sequence[tuple[Geometry, float | None]]) -> Geometry:
    """Parcels, each with its stated area, as one geometry. Beside a polygon, a point is its circle."""
    import shapely

    if len(parcels) == 1:
        return parcels[0][0]
    shapes = [stored_shape(plot) for plot, _ in parcels]
    if any(shape.area for shape in shapes):
        shapes = [
            shape if shape.area else circles(shape, area_ha)
            for shape, (_, area_ha) in zip(shapes, parcels, strict=True)
        ]
    return clean_plot(shapely.geometry.mapping(shapely.union_all(shapes, grid_size=STEP)))


def as_polygons(plot: Geometry | None, area_ha: float | None) -> Polygons:
    """For a phone or a map: to about a metre, and with a point as its circle."""
    import shapely

    if plot is None:
        return []
    shape = stored_shape(plot)
    land = (
        shape if shape.area else circles(shape, min(area_ha or LARGEST_POINT_PLOT_HA, LARGEST_POINT_PLOT_HA))
    )
    parts = shapely.get_parts(_rounded(land.simplify(10 * STEP)))
    return [[list(ring.coords) for ring in shapely.get_rings(part)] for part in parts]


def circles(points: "BaseGeometry", area_ha: float | None) -> "BaseGeometry":
    import shapely.affinity

    discs = []
    for point in shapely.get_parts(points):
        east, north = in_metres(shapely.Point(point.x + 1, point.y + 1), point).coords[0]
        disc = shapely.affinity.scale(point.buffer(max(_radius(area_ha), 1)), 1 / east, 1 / north)
        if disc.bounds[2] - disc.bounds[0] >= 180:  # so near a pole, it goes all the way round
            disc = shapely.box(-180, max(disc.bounds[1], -90), 180, min(disc.bounds[3], 90))
        discs.append(cut(disc))
    return shapely.union_all(discs)


def _radius(area_ha: float | None) -> float:
    return math.sqrt((area_ha or LARGEST_POINT_PLOT_HA) * 10_000 / math.pi)


def without_holes(plot: Geometry) -> list[Geometry]:
    """The same land as polygons that have no hole, by cutting from north to south through each."""
    import shapely

    done, waiting = [], list(shapely.get_parts(stored_shape(plot)))
    while waiting:
        part = waiting.pop()
        if not isinstance(part, shapely.Polygon) or part.is_empty:
            continue
        # A narrower hole is a sliver that rounding has left between two parcels.
        holes = [hole for hole in part.interiors if hole.bounds[2] - hole.bounds[0] > 3 * STEP]
        if not holes:
            done.append(clean_plot(shapely.geometry.mapping(shapely.Polygon(part.exterior))))
            continue
        middles = sorted((hole.bounds[0] + hole.bounds[2]) / 2 for hole in holes)
        line, (west, south, east, north) = round(middles[len(middles) // 2], DECIMALS), part.bounds
        for side in (shapely.box(line, south, east, north), shapely.box(west, south, line, north)):
            waiting += list(shapely.get_parts(shapely.intersection(part, side, grid_size=STEP)))
    return done[::-1]


def agrees(stated_ha: float, measured_ha: float) -> bool:
    """A stated area may leave out roads and bogs. One in another unit is off by far more."""
    return 2 / 3 <= stated_ha / measured_ha <= 3 / 2


def in_metres(geometry: "BaseGeometry", around: "BaseGeometry") -> "BaseGeometry":
    """East and north of a centre. Over a plot's few kilometres the ellipsoid is flat enough."""
    import shapely

    centre, geometry = joined(around).centroid, joined(geometry)
    if not geometry.is_empty:
        west, _, east, _ = geometry.bounds
        geometry = moved_east(geometry, 360 * round((centre.x - (west + east) / 2) / 360))
    latitude = math.radians(centre.y)
    squeeze = 1 - ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    radii = (math.cos(latitude) / squeeze**0.5, (1 - ECCENTRICITY_SQUARED) / squeeze**1.5)
    scale = [math.radians(radius) * EQUATOR_M for radius in radii]
    return shapely.transform(geometry, lambda points: (points - (centre.x, centre.y)) * scale)


def area_of(plot: Geometry) -> float | None:
    """Hectares, or None for a point."""
    outline = stored_shape(plot)
    return round(in_metres(outline, outline).area / 10_000, 4) or None


def metres_outside(plot: Geometry, area_ha: float | None, latitude: float, longitude: float) -> float:
    """A point stands for a circle of the stated area."""
    import shapely

    outline = stored_shape(plot)
    radius = 0 if outline.area else _radius(area_ha)
    # The parts of one plot may lie nearest to the position in different directions round the world.
    position = in_metres(
        shapely.multipoints([(longitude + turn, latitude) for turn in (-360, 0, 360)]), outline
    )
    return max(0.0, float(in_metres(outline, outline).distance(position)) - radius)


def _listed(value: Any) -> Any:
    return [_listed(each) for each in value] if isinstance(value, tuple | list) else value


def metres_between(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Of two latitudes and longitudes, on a sphere."""
    (north, east), (other_north, other_east) = (map(math.radians, each) for each in (first, second))
    across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
    return 2 * EQUATOR_M * math.asin(min(1, math.sqrt(math.sin((north - other_north) / 2) ** 2 + across)))

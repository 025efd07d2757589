"""The ground that a site claims, and how much of it another shape takes. Shapes are in WGS84."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from endgrain.custody.common.antimeridian import cut, joined
from endgrain.custody.common.plots import DECIMALS, STEP, Geometry, circles, in_metres, stored_shape
from endgrain.custody.common.records import Site

Bounds = tuple[float, float, float, float]
"""West, south, east and north."""

LEAST_DEEP_M2 = 20.0
"""Of the ground beyond the slack. Less is the tip of a corner."""
MOST_DRAWN_POINTS = 2000


@dataclass(frozen=True)
class Ground:
    name: str
    parcels: list[tuple[BaseGeometry, str | None]]
    """Each with its country."""
    is_surveyed: bool
    """False if it has only points, whose circles are a guess at its outline."""

    @cached_property
    def shape(self) -> BaseGeometry:
        shapes = [shape for shape, _ in self.parcels]
        return shapes[0] if len(shapes) == 1 else shapely.union_all(shapes)

    @cached_property
    def hectares(self) -> float:
        return hectares_of(self.shape)

    @property
    def across_km(self) -> float:
        """The width of the smallest circle that holds it."""
        hull = in_metres(self.shape, self.shape).convex_hull
        return 2 * float(shapely.minimum_bounding_radius(hull)) / 1000


def ground_of(site: Site) -> Ground | None:
    """A point stands for a circle of its stated area, or of 4 ha."""
    given = [(each.plot, each.area_ha, each.country) for each in site.parcels or ()]
    parcels, is_surveyed = [], False
    for plot, area_ha, country in given or ([(site.plot, site.area_ha, None)] if site.plot else []):
        shape = stored_shape(plot)
        is_surveyed |= bool(shape.area)
        parcels.append((mended(shape) if shape.area else circles(shape, area_ha), country or site.country))
    return Ground(site.name, parcels, is_surveyed) if parcels else None


def mended(shape: BaseGeometry) -> BaseGeometry:
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)


def without_lines(shape: BaseGeometry) -> BaseGeometry:
    """Lines and points are left where two shapes only touch."""
    return shape if shape.geom_type.endswith("Polygon") else shapely.MultiPolygon(list(polygons_in(shape)))


def polygons_in(shape: BaseGeometry) -> Iterator[shapely.Polygon]:
    if isinstance(shape, shapely.geometry.base.BaseMultipartGeometry):
        for part in shape.geoms:
            yield from polygons_in(part)
    elif isinstance(shape, shapely.Polygon) and not shape.is_empty:
        yield shape


def hectares_of(shape: BaseGeometry) -> float:
    return float(in_metres(shape, shape).area) / 10_000 if shape.area else 0.0


def metres_a_degree(around: BaseGeometry) -> tuple[float, float]:
    """Eastwards and northwards."""
    centre = joined(around).centroid
    east, north = in_metres(shapely.Point(centre.x + 1, centre.y + 1), centre).coords[0]
    return max(east, 1.0), north


def box_round(shape: BaseGeometry, metres: float) -> BaseGeometry:
    """It is two boxes if it crosses the 180th meridian."""
    west, south, east, north = joined(shape).bounds
    wide, high = (metres / degree for degree in metres_a_degree(shape))
    west, east = (west - wide, east + wide) if east - west + 2 * wide < 180 else (-180, 180)
    return cut(shapely.box(west, south - high, east, north + high))


def grown(shape: BaseGeometry, metres: float, around: BaseGeometry) -> BaseGeometry:
    """Wider by that distance on every side, or narrower if it is negative."""
    scale = np.array(metres_a_degree(around))
    if (whole := joined(shape)) is not shape:  # where it was cut is no edge
        whole = shapely.union_all(shapely.get_parts(whole))
    flat = shapely.transform(whole, lambda points: points * scale).simplify(abs(metres) / 20)
    return mended(cut(shapely.transform(flat.buffer(metres, quad_segs=4), lambda points: points / scale)))


def common_ground(first: BaseGeometry, second: BaseGeometry, slack_m: float) -> BaseGeometry | None:
    """None for a sliver: what reaches no further than the slack into either, and is under half of each.

    It goes by depth and not by width, or a plot of narrow strips could lie across another unseen.
    """
    common = without_lines(first & second)
    if common.is_empty:
        return None
    if 2 * common.area >= min(first.area, second.area):
        return common
    nearby = box_round(common, 2 * slack_m)
    for shape in (first, second):
        deep = grown(without_lines(shape & nearby), -slack_m, common) & common
        if hectares_of(deep) * 10_000 >= LEAST_DEEP_M2:
            return common
    return None


def drawing_of(shape: BaseGeometry) -> Geometry:
    """GeoJSON that is light enough for a page: simplified, and with only the largest of very many parts."""
    parts = sorted(polygons_in(shape), key=lambda part: -part.area)[: MOST_DRAWN_POINTS // 10]
    light, tolerance = shapely.MultiPolygon(parts).simplify(STEP), 10 * STEP
    while shapely.get_num_coordinates(light) > MOST_DRAWN_POINTS:
        # Keeping the topology would keep every hole, however many.
        light, tolerance = light.simplify(tolerance, preserve_topology=False), 2 * tolerance
    rounded = shapely.orient_polygons(shapely.transform(light, lambda points: points.round(DECIMALS)))
    coordinates = [
        [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)]
        for part in polygons_in(rounded)
    ]
    return {"type": "MultiPolygon", "coordinates": coordinates}

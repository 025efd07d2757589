"""Whether ground lies in its country, by Natural Earth's outlines. See `country_outlines.md`."""

from functools import cache
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from endgrain.custody.common.plots import in_metres
from endgrain.custody.land.ground import box_round, grown, mended, polygons_in, without_lines

OUTLINES = Path(__file__).with_name("country_outlines.npz")
STEP_DEGREES = 0.002
BORDER_SLACK_M = 5000.0
"""The outlines' borders are some kilometres off in places."""
COAST_SLACK_M = 22_000.0
"""The outlines lack small islands, so the 12 nautical miles of a country's own sea count as the country."""


@cache
def outlines() -> dict[str, BaseGeometry]:
    """By ISO 3166 code."""
    with np.load(OUTLINES) as stored:
        points = np.ascontiguousarray(stored["steps"].cumsum(axis=1).T) * STEP_DEGREES
        offsets = tuple(stored[level] for level in ("rings", "polygons", "outlines"))
        shapes = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, points, offsets)
        return dict(zip(stored["codes"].tolist(), shapes, strict=True))


@cache
def _land_masses() -> tuple[shapely.STRtree, list[str]]:
    """Every country's mainland and islands, and the code of each."""
    codes = list(outlines())
    masses, countries = shapely.get_parts(list(outlines().values()), return_index=True)
    shapely.prepare(masses)
    return shapely.STRtree(masses), [codes[country] for country in countries]


def _masses_under(shape: BaseGeometry) -> list[tuple[str, BaseGeometry]]:
    tree, codes = _land_masses()
    near = [(codes[number], tree.geometries[number]) for number in sorted(tree.query(shape))]
    return [(code, mass) for code, mass in near if mass.intersects(shape)]


def countries_under(shape: BaseGeometry) -> list[str]:
    return sorted({code for code, _ in _masses_under(shape)})


def outside_of(country: str, shape: BaseGeometry) -> BaseGeometry:
    """What lies in another country or in the open sea, by more than the outlines can be wrong."""
    return without_lines(shapely.union_all([_outside(country, part) for part in polygons_in(shape)]))


def _outside(country: str, polygon: BaseGeometry) -> BaseGeometry:
    under = _masses_under(polygon)
    if any(code == country and mass.covers(polygon) for code, mass in under):
        return shapely.Polygon()
    nearby = box_round(polygon, 1.5 * COAST_SLACK_M)
    own = _clipped([mass for code, mass in _masses_under(nearby) if code == country], nearby)
    if own.is_empty:
        return polygon
    flat = in_metres(polygon, polygon)
    if flat.distance(in_metres(own, polygon)) + flat.envelope.length / 2 < BORDER_SLACK_M:
        return shapely.Polygon()  # spares most plots on a coast the work below
    abroad = _clipped([mass for code, mass in under if code != country], nearby)
    over_the_border = without_lines(polygon & abroad) - grown(own, BORDER_SLACK_M, polygon)
    return over_the_border | (polygon - grown(own, COAST_SLACK_M, polygon))


def _clipped(masses: list[BaseGeometry], box: BaseGeometry) -> BaseGeometry:
    sides = shapely.bounds(shapely.get_parts(box))
    return shapely.union_all([mended(shapely.clip_by_rect(mass, *each)) for mass in masses for each in sides])

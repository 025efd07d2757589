"""A plot as people type and draw it: a corner on each line, and an empty line between two outlines."""

import re

import shapely

from endgrain.console.translation import _
from endgrain.custody.common.plots import DECIMALS, Geometry, clean_plot

MOST_CORNERS = 1000
"""A plot with more is corrected in a map program, and imported again."""
NUMBER = r"([-+]?\d{1,3}(?:[.,]\d+)?)"
CORNER = re.compile(rf"{NUMBER}(?:\s*;\s*|,?\s+){NUMBER}|([-+]?\d{{1,3}}\.\d+),([-+]?\d{{1,3}}\.\d+)")


def corners_of(plot: Geometry | None) -> str | None:
    """None if it has too many."""
    parts = shapely.get_parts(shapely.geometry.shape(plot)) if plot else ()
    outlines = [ring.coords[:-1] for ring in shapely.get_rings(parts)] or [part.coords for part in parts]
    if sum(map(len, outlines)) > MOST_CORNERS:
        return None
    return "\n\n".join("\n".join(f"{y:.{DECIMALS}f}, {x:.{DECIMALS}f}" for x, y in each) for each in outlines)


def plot_from(text: str) -> Geometry:
    """An outline inside another is a hole. Raises ValueError with a sentence for the person."""
    outlines = [
        [_corner(line) for line in block.splitlines()] for block in re.split(r"\s*\n\s*\n\s*", text.strip())
    ]
    sizes = [len(each) for each in outlines]
    if sum(sizes) > MOST_CORNERS:
        raise ValueError(
            _("A plot with more than %(most)d corners must be imported from a file.") % {"most": MOST_CORNERS}
        )
    if set(sizes) == {1}:
        return clean_plot(
            shapely.geometry.mapping(shapely.union_all([shapely.Point(*each) for each in outlines]))
        )
    if min(sizes) < 3:
        raise ValueError(_("An outline needs at least three corners."))
    land: shapely.geometry.base.BaseGeometry = shapely.Polygon()
    try:
        shapes = [
            shapely.geometry.shape(clean_plot(shapely.geometry.mapping(shapely.Polygon(each))))
            for each in outlines
        ]
    except ValueError:
        raise ValueError(
            _("The outline crosses itself. Give the corners in the order that you would walk them.")
        ) from None
    for shape in sorted(shapes, key=lambda shape: -shape.area):
        land = land.difference(shape) if land.covers(shape) else land.union(shape)
    if land.is_empty:
        raise ValueError(_("The same outline is given twice."))
    return clean_plot(shapely.geometry.mapping(land))


def _corner(line: str) -> tuple[float, float]:
    if found := CORNER.fullmatch(line.strip()):
        latitude, longitude = (float(each.replace(",", ".")) for each in found.groups() if each)
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return longitude, latitude
    problem = _("“%(line)s” is not a latitude and a longitude in degrees, such as 60.1234, 15.1234.")
    raise ValueError(problem % {"line": line.strip()[:60]})

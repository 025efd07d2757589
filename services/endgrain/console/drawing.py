"""A plot laid out for SVG, for lists of sites and for pages without JavaScript."""

import math
from dataclasses import dataclass

import shapely

from endgrain.custody.common.plots import Geometry, in_metres, stored_shape

WIDTH, HEIGHT, FILL = 300, 200, 0.78
SMALLEST_VIEW_M = 200


@dataclass(frozen=True)
class Drawing:
    outline: str
    """An SVG path."""
    centres: list[tuple[float, float]]
    """Of a plot that is given as points."""
    bar: float
    bar_metres: int


def plot_drawing(plot: Geometry) -> Drawing:
    degrees = stored_shape(plot)
    flat = in_metres(degrees, degrees)
    west, south, east, north = flat.bounds
    scale = FILL * min(
        WIDTH / max(east - west, SMALLEST_VIEW_M), HEIGHT / max(north - south, SMALLEST_VIEW_M)
    )

    def place(x: float, y: float) -> tuple[float, float]:
        return round(WIDTH / 2 + (x - (west + east) / 2) * scale, 1), round(
            HEIGHT / 2 - (y - (south + north) / 2) * scale, 1
        )

    rings = shapely.get_rings(shapely.get_parts(flat.simplify(0.3 / scale)))
    outline = " ".join(
        "M" + "L".join("{} {}".format(*place(x, y)) for x, y in ring.coords) + "Z" for ring in rings
    )
    bar_metres = 10 ** math.floor(math.log10(WIDTH / 3 / scale))
    centres = [] if outline else [place(x, y) for x, y in shapely.get_coordinates(flat)]
    return Drawing(outline, centres, round(bar_metres * scale, 1), bar_metres)

"""A plot and its photos' places, laid out for SVG. A map behind it would need an outside host."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import shapely
from shapely.geometry import shape

from endgrain.custody.common.plots import Geometry, in_metres

WIDTH, HEIGHT, FILL = 300, 200, 0.78
SMALLEST_VIEW_M = 200


@dataclass(frozen=True)
class Drawing:
    outline: str
    """An SVG path."""
    centres: list[tuple[float, float]]
    """Of a plot that is given as points."""
    photos: list[tuple[float, float, bool]]
    """x, y, and whether it lies beyond the picture and is drawn at its edge."""
    bar: float
    bar_metres: int


def plot_drawing(plot: Geometry, positions: Iterable[tuple[float, float]] = ()) -> Drawing:
    """`positions` are longitudes and latitudes."""
    degrees = shape(plot)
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
    photos = []
    for position in positions:
        x, y = place(*in_metres(shapely.Point(position), degrees).coords[0])
        inside = min(max(x, 8), WIDTH - 8), min(max(y, 8), HEIGHT - 8)
        photos.append((*inside, inside != (x, y)))
    bar_metres = 10 ** math.floor(math.log10(WIDTH / 3 / scale))
    centres = [] if outline else [place(x, y) for x, y in shapely.get_coordinates(flat)]
    return Drawing(outline, centres, photos, round(bar_metres * scale, 1), bar_metres)

"""Makes the countries' outlines that plots are held against, from Natural Earth's 1:10m map.

npm pack world-atlas@2.0.2
python infra/make_country_outlines.py world-atlas-2.0.2.tgz
"""

import json
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pycountry
import shapely
import shapely.affinity
from shapely.geometry.base import BaseGeometry

from endgrain.custody.land.countries import OUTLINES, STEP_DEGREES
from endgrain.custody.land.ground import without_lines

WORLD = shapely.box(-180, -90, 180, 90)
WITHOUT_A_CODE = {
    **dict.fromkeys(("Akrotiri", "Cyprus U.N. Buffer Zone", "Dhekelia", "N. Cyprus"), "CY"),
    **dict.fromkeys(("Coral Sea Is.", "Indian Ocean Ter."), "AU"),
    "Baikonur": "KZ",
    "Clipperton I.": "FR",
    "Kosovo": "RS",
    "Somaliland": "SO",
    "USNB Guantanamo Bay": "CU",
}
"""A site can name only an ISO 3166 code, so these go under the one that covers them."""
DRAWN_AS_PART_OF = {
    "BQ": ("NL", (-69, 11, -62, 18)),
    "BV": ("NO", (2, -55, 4, -54)),
    "CC": ("AU", (96, -13, 98, -11)),
    "CX": ("AU", (105, -11, 106, -10)),
    "GF": ("FR", (-55, 2, -51, 6)),
    "GP": ("FR", (-62, 15.7, -60, 17)),
    "MQ": ("FR", (-62, 14, -60, 15)),
    "RE": ("FR", (55, -22, 56, -20)),
    "SJ": ("NO", (-10, 70.5, 0, 72), (5, 74, 40, 82)),
    "TK": ("NZ", (-173, -10, -171, -8)),
    "VA": ("IT", (12.445, 41.9, 12.459, 41.908)),
    "YT": ("FR", (44, -14, 46, -12)),
}
"""Territories with a code of their own, and the boxes that hold them. Either code is right for them."""
CRIMEA = shapely.box(32, 44, 36.7, 46.4)


def polygons_of(area: dict[str, Any], arcs: list[np.ndarray]) -> Iterator[BaseGeometry]:
    for rings in area["arcs"] if area["type"] == "MultiPolygon" else [area["arcs"]]:
        shell, *holes = (
            flat(np.concatenate([arcs[arc] if arc >= 0 else arcs[~arc][::-1] for arc in ring]))
            for ring in rings
        )
        if shell.bounds[1] == -90 and holes:  # Antarctica's coast is given as a hole
            shell, holes = shapely.union_all([shell, *holes]), []
        yield shell.difference(shapely.union_all(holes))


def flat(ring: np.ndarray) -> BaseGeometry:
    """The source's rings lie on a sphere, so they may cross the 180th meridian or go round the pole."""
    if len(ring) < 4:
        return shapely.Polygon()
    ring = np.column_stack([np.unwrap(ring[:, 0], period=360), ring[:, 1]])
    if abs(ring[0, 0] - ring[-1, 0]) > 180:
        ring = np.vstack([ring, (ring[-1, 0], -90), (ring[0, 0], -90)])
    land = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
    return shapely.union_all([shapely.affinity.translate(land, turn) & WORLD for turn in (-360, 0, 360)])


def countries_in(topology: dict[str, Any]) -> dict[str, BaseGeometry]:
    scale, origin = (topology["transform"][key] for key in ("scale", "translate"))
    arcs = [np.cumsum(arc, axis=0) * scale + origin for arc in topology["arcs"]]
    parts = defaultdict(list)
    for area in topology["objects"]["countries"]["geometries"]:
        country = pycountry.countries.get(numeric=area.get("id", ""))
        if code := country.alpha_2 if country else WITHOUT_A_CODE.get(area["properties"]["name"]):
            for polygon in polygons_of(area, arcs):
                # Natural Earth draws who holds the land, and ISO 3166 has Crimea in Ukraine.
                parts["UA" if code == "RU" and CRIMEA.contains(polygon) else code].append(polygon)
    parts["FI"] += parts["AX"]
    outlines = {code: shapely.union_all(each) for code, each in parts.items()}
    for code, (whole, *boxes) in DRAWN_AS_PART_OF.items():
        outlines[code] = outlines[whole] & shapely.union_all([shapely.box(*box) for box in boxes])
    return dict(sorted(outlines.items()))


with tarfile.open(sys.argv[1]) as package:
    countries = countries_in(json.load(package.extractfile("package/countries-10m.json")))
rounded = [shapely.set_precision(without_lines(each), STEP_DEGREES) for each in countries.values()]
_, points, (rings, polygons, outlines) = shapely.to_ragged_array(rounded)
steps = np.diff(np.rint(points / STEP_DEGREES).astype(np.int32), axis=0, prepend=np.int32(0))
np.savez_compressed(
    OUTLINES, codes=list(countries), steps=steps.T.copy(), rings=rings, polygons=polygons, outlines=outlines
)
print(f"{len(countries)} countries and {len(points):,} points take {OUTLINES.stat().st_size:,} bytes.")

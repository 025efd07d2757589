"""How long it takes to import large map layers, and to find what speaks against plots.

    PYTHONPATH=tests/system python benchmarks/plot_checks.py

The sites and the layers are simulated, on 200 by 200 km. It starts a system of its own.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import shapely
from homes import fresh_system

from endgrain.custody.common.records import Site
from endgrain.custody.land.layers import NewLayer, import_layer
from endgrain.custody.land.objections import objections_to
from endgrain.custody.linking.settling import writing
from endgrain.custody.registry.catalogue import save_sites
from endgrain.db.database import Database
from land_maps import ORIGIN, polygon_file, raster_file, site

SIDE_M, PIXEL_M = 200_000, 10
rng = np.random.default_rng(0)


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - start:.3f} s", flush=True)


def discs(count: int, radius_m: float, corners: int) -> np.ndarray:
    centres = shapely.points(rng.uniform(-SIDE_M / 2, SIDE_M / 2, (count, 2)))
    return shapely.buffer(centres, radius_m, quad_segs=corners // 4)


def years_of_loss() -> bytes:
    side = SIDE_M // PIXEL_M
    years = np.zeros((side, side), "uint8")
    for row, column, high, wide, year in rng.integers(
        (0, 0, 2, 2, 1), (side, side, 30, 30, 25), (400_000, 5)
    ):
        years[row : row + high, column : column + wide] = year
    return raster_file(years, PIXEL_M, corner=ORIGIN - SIDE_M / 2, compress="lzw")


def ask(database: Database, what: str, asked: list[Site]) -> None:
    with database.snapshot() as connection, timed(what):
        found = objections_to(connection, asked)
    print("   ", dict(Counter(str(each.kind) for own in found for each in own)))


with fresh_system() as (user, _):
    database = user.system().connect().database
    stored = [site(f"Site {number}", disc) for number, disc in enumerate(discs(10_000, 250, 100))]
    with timed("Saving 10,000 sites of 100 corners"), writing(database, "bench") as connection:
        save_sites(connection, stored)
    ask(database, "The first plot of a process", stored[:1])
    ask(database, "1,000 plots, with no layer", stored[:1000])
    for what, file, data, asked in (
        ("100,000 polygons", "a.json", polygon_file(*discs(100_000, 100, 20)), NewLayer(kind="protected")),
        ("400 megapixels", "b.tif", years_of_loss(), NewLayer(kind="forest_loss", least_value=21)),
    ):
        with timed(f"Importing {what} in {len(data) // 10**6} MB"):
            import_layer(database, data, file, asked, "bench")
    ask(database, "1,000 plots", stored[:1000])
    ask(database, "One plot", stored[1:2])
    ask(
        database,
        "1,000 copies of a plot",
        [stored[0].model_copy(update={"name": str(n)}) for n in range(1000)],
    )
    ask(database, "One plot over everything", [site("Vast", shapely.Point(0, 0).buffer(SIDE_M))])
    database.engine.dispose()

"""A layer from a GeoTIFF file."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import rasterio
import rasterio.errors
from numpy.typing import NDArray
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from endgrain.basics.errors import EndgrainError
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.features import CoordinateSystem
from endgrain.custody.land.pieces import LayerFile
from endgrain.custody.land.pixel_values import Threshold
from endgrain.custody.land.tiles import SIDE, Grid
from endgrain.custody.land.words import LayerKind

MOST_PIXELS = 4_000_000_000
LONGEST_SIDE = 200_000
LARGEST_BLOCK_BYTES = 256_000_000
"""GDAL unpacks a whole strip or tile of the file at once."""
CACHE_BYTES = 256_000_000


def read_raster(data: bytes, name: str, kind: LayerKind, least_value: float | None) -> LayerFile:
    try:
        with blaming(name), rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), rasterio.MemoryFile(data) as file:
            with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
                raster = file.open(driver="GTiff")  # other formats can name further files and hosts
            with raster:
                return _layer_of(raster, Threshold(kind, least_value))
    except (rasterio.errors.RasterioError, rasterio.errors.RasterioIOError):
        raise EndgrainError(f"{name} cannot be read as a GeoTIFF file: it is damaged or cut short.") from None


def _layer_of(raster: Any, threshold: Threshold) -> LayerFile:
    _check(raster)
    placing = {"system": raster.crs.to_wkt(version="WKT2_2019"), "transform": list(raster.transform)[:6]}
    system, grid = CoordinateSystem(placing["system"]), Grid(**placing)
    pieces, pixels = [], 0
    for column, row, counted in _tiles(raster, threshold):
        if count := int(np.count_nonzero(counted)):
            pieces.append(grid.packed(column, row, counted))
            pixels += count
    threshold.check_in_the_end()
    values = {"least_value": threshold.least_value, "greatest_value": threshold.highest}
    return LayerFile(f"GeoTIFF in {system.name}", pieces, [], None, pixels, grid=placing, **values)


def _check(raster: Any) -> None:
    transform, kind = raster.transform, raster.dtypes[0]
    is_placed = all(map(math.isfinite, transform)) and not (transform.is_identity or transform.is_degenerate)
    if not raster.crs or not is_placed:
        raise ValueError("it does not say where it lies. Export it as a GeoTIFF with a coordinate system")
    if (bands := sum(each != ColorInterp.alpha for each in raster.colorinterp)) != 1:
        raise ValueError(f"it has {bands} bands, as a picture does. Export the one that holds the values")
    if kind.startswith("complex"):
        raise ValueError("its values are complex numbers")
    if math.prod(raster.shape) > MOST_PIXELS or max(raster.shape) > LONGEST_SIDE:
        raise ValueError(
            f"it has {raster.width:,} by {raster.height:,} pixels, and a layer may have {MOST_PIXELS:,} in "
            f"all and {LONGEST_SIDE:,} on a side. Cut out the part that you buy from"
        )
    if math.prod(raster.block_shapes[0]) * np.dtype(kind).itemsize > LARGEST_BLOCK_BYTES:
        raise ValueError("it is stored in blocks that are too large to unpack. Export it with tiles")


def _tiles(raster: Any, threshold: Threshold) -> Iterator[tuple[int, int, NDArray[np.bool_]]]:
    """It reads whole rows, which suits files in strips as well as those in tiles."""
    for row in range(0, raster.height, SIDE):
        window = Window(0, row, raster.width, min(SIDE, raster.height - row))
        counted = threshold.counted(raster.read(1, window=window), raster.read_masks(1, window=window) > 0)
        for column in range(0, raster.width, SIDE):
            yield column, row, counted[:, column : column + SIDE]

"""Plots and map files for tests, laid out in metres east and north of one spot in a Swedish forest."""

import json

import numpy as np
import pyproj
import rasterio
import shapely

from endgrain.custody.common.records import Site

SWEREF = 3006
ORIGIN = np.array([500_000, 6_650_000])
TO_WGS84 = pyproj.Transformer.from_crs(SWEREF, 4326, always_xy=True)


def placed(shape):
    return shapely.transform(shape, lambda points: np.column_stack(TO_WGS84.transform(*(points + ORIGIN).T)))


def geojson(shape):
    return json.loads(shapely.to_geojson(shape))


def site(name, shape, country="SE", **more):
    return Site(name=name, plot=geojson(placed(shape)), country=country, **more)


def polygon_file(*shapes) -> bytes:
    features = [{"type": "Feature", "geometry": geojson(placed(shape))} for shape in shapes]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def raster_file(values, pixel=10, crs=SWEREF, corner=ORIGIN, **options) -> bytes:
    """The first row of `values` is the southern one, and starts at `corner`."""
    bands = np.flip(values.reshape(-1, *values.shape[-2:]), axis=1)
    count, height, width = bands.shape
    transform = rasterio.Affine(pixel, 0, corner[0], 0, -pixel, corner[1] + height * pixel)
    with rasterio.MemoryFile() as file:
        with file.open("GTiff", width, height, count, crs, transform, bands.dtype, **options) as raster:
            raster.write(bands)
        return file.read()

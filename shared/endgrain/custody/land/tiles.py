"""A raster as square tiles of one bit a pixel. They stay on the file's own grid, so no pixel is resampled."""

import struct
import zlib
from collections.abc import Sequence

import numpy as np
import pyproj
import rasterio.features
import shapely
from numpy.typing import NDArray
from rasterio.transform import Affine
from shapely.geometry.base import BaseGeometry

from endgrain.custody.common.antimeridian import cut
from endgrain.custody.land.ground import Bounds, mended
from endgrain.custody.land.pieces import Piece

SIDE = 256
CORNER = struct.Struct("<II")
"""A tile's first column and row, which stand before its bits."""
LONGEST_EDGE_PIXELS = 16
"""A longer straight edge of the grid may be bent in WGS84."""
SAMPLES = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 2), axis=-1).reshape(-1, 2)
"""Across a unit square, to find its bounds in another system."""


class Grid:
    def __init__(self, system: str, transform: Sequence[float]) -> None:
        """`system` is well-known text, and `transform` leads from a column and row into it."""
        self._to_wgs84 = pyproj.Transformer.from_crs(system, 4326, always_xy=True, allow_ballpark=False)
        self._steps, self._origin = np.hsplit(np.reshape(transform, (2, 3)), [2])

    def in_wgs84(self, pixels: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.column_stack(self._to_wgs84.transform(*(self._steps @ pixels.T + self._origin)))

    def packed(self, column: int, row: int, counted: NDArray[np.bool_]) -> Piece:
        """Raises ValueError if the tile lies nowhere on Earth."""
        (high, wide), corner = counted.shape, np.array([column, row])
        points = self.in_wgs84(corner + SAMPLES * (wide, high))
        if not len(points := points[(abs(points) <= (181, 91)).all(axis=1)]):
            raise ValueError("its pixels lie outside its coordinate system, or beyond 180 degrees east")
        bits = np.packbits(np.pad(counted, ((0, SIDE - high), (0, SIDE - wide))))
        (west, south), (east, north) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        if east - west > 180:  # it crosses the 180th meridian
            west, east = -180, 180
        return Piece(west, south, east, north, CORNER.pack(column, row) + zlib.compress(bits.tobytes()))

    def polygons(self, tile: bytes, within: Bounds) -> list[BaseGeometry]:
        """The outlines of the tile's pixels that count, at least as far as they lie within the bounds."""
        corner = np.array(CORNER.unpack_from(tile))
        bits = np.frombuffer(zlib.decompress(tile[CORNER.size :]), np.uint8)
        (left, top), (right, bottom) = self._window(within, corner)
        counted = np.unpackbits(bits).reshape(SIDE, SIDE)[top:bottom, left:right]
        if not counted.any():
            return []
        start = Affine.translation(corner[0] + left, corner[1] + top)
        traced = rasterio.features.shapes(counted, counted > 0, transform=start)
        outlines = shapely.segmentize(
            [shapely.geometry.shape(each) for each, _ in traced], LONGEST_EDGE_PIXELS
        )
        moved = shapely.transform(outlines, self.in_wgs84)
        return [mended(cut(each)) for each in moved if np.isfinite(each.bounds).all()]

    def _window(self, bounds: Bounds, corner: NDArray[np.int64]) -> NDArray[np.int64]:
        """The first and the last pixel of a tile that the bounds may reach."""
        low, high = np.reshape(bounds, (2, 2))
        longitudes, latitudes = (low + SAMPLES * (high - low)).T
        points = np.array(self._to_wgs84.transform(longitudes, latitudes, direction="INVERSE"))
        if not np.isfinite(points).all():
            return np.array([(0, 0), (SIDE, SIDE)])
        pixels = np.linalg.solve(self._steps, points - self._origin).T - corner
        return np.array([pixels.min(axis=0) - 1, pixels.max(axis=0) + 2]).clip(0, SIDE).astype(np.int64)

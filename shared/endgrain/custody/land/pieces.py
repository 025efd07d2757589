"""A layer's file once it is read: small pieces, each of which a plot can fetch alone."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Piece(NamedTuple):
    west: float
    south: float
    east: float
    north: float
    data: bytes
    """A polygon as WKB, or a raster's tile as `tiles.py` packs it."""


@dataclass(frozen=True)
class LayerFile:
    form: str
    pieces: list[Piece]
    notes: list[str]
    polygons: int | None = None
    pixels: int | None = None
    least_value: float | None = None
    greatest_value: float | None = None
    grid: dict[str, Any] | None = None

"""The shapes in a map file, whatever its format."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyproj
import shapely
from shapely.geometry.base import BaseGeometry

ZONE_SLACK_DEGREES = 15
"""A country may use one zone for all its land, as Norway does."""
NAMES_A_FILE = re.compile(
    r'PARAMETERFILE|GEOIDMODEL|_GRIDS|"PROJ[ -]|\b(init|file|model|\w*grids)\s*=(?!@null\s)', re.IGNORECASE
)
"""The parts of a coordinate system's definition through which PROJ opens a file."""


@dataclass(frozen=True)
class Feature:
    place: str
    """For a message."""
    shape: BaseGeometry
    """In WGS84, as longitude and latitude."""
    properties: dict[str, Any]


class CoordinateSystem:
    def __init__(self, definition: str) -> None:
        """From an EPSG code or well-known text. Raises ValueError."""
        try:
            if re.fullmatch(r"(EPSG|ESRI|OGC):\w+", definition):
                system = pyproj.CRS.from_authority(*definition.split(":"))
            elif NAMES_A_FILE.search(definition):
                raise ValueError("its coordinate system refers to other files; export it as EPSG:4326")
            else:
                system = pyproj.CRS.from_wkt(definition)
            self.name = str(system.name)
            # Without a known datum, positions would be off by up to some hundred metres.
            self._to_wgs84 = pyproj.Transformer.from_crs(system, 4326, always_xy=True, allow_ballpark=False)
        except pyproj.exceptions.ProjError:
            raise ValueError(
                f"its coordinate system, {definition[:60]}, is not known; export it as EPSG:4326"
            ) from None
        self._area = system.area_of_use if system.is_projected else None

    def in_wgs84(self, shape: BaseGeometry) -> BaseGeometry:
        moved = shapely.transform(shape, lambda points: np.column_stack(self._to_wgs84.transform(*points.T)))
        if (area := self._area) and area.west < area.east and not moved.is_empty:
            usual = shapely.box(*area.bounds).buffer(ZONE_SLACK_DEGREES)
            if not np.isfinite(moved.bounds).all() or not usual.contains(moved.envelope):
                raise ValueError(f"it lies far outside the area of {self.name}; are its axes swapped?")
        return moved

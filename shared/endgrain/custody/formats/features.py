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
        self._area = _usual_area(system) if system.is_projected else None

    def in_wgs84(self, shape: BaseGeometry) -> BaseGeometry:
        moved = shapely.transform(shape, lambda points: np.column_stack(self._to_wgs84.transform(*points.T)))
        if self._area and not moved.is_empty:
            west, south, east, north = self._area
            longitudes, latitudes = shapely.get_coordinates(moved).T
            # Longitudes are counted eastwards from the area's edge, since it may cross the 180th meridian.
            is_near = (
                np.isfinite(moved.bounds).all()
                and (
                    (longitudes - west + ZONE_SLACK_DEGREES) % 360
                    <= (east - west if west < east else east - west + 360) + 2 * ZONE_SLACK_DEGREES
                ).all()
            )
            if not is_near or (abs(latitudes - latitudes.clip(south, north)) > ZONE_SLACK_DEGREES).any():
                raise ValueError(f"it lies far outside the area of {self.name}; are its axes swapped?")
        return moved


def _usual_area(system: pyproj.CRS) -> tuple[float, float, float, float] | None:
    """West, south, east and north. A .prj file gives none, so its system is looked up in PROJ's register."""
    while system.is_compound or system.is_bound:
        system = system.source_crs or system.sub_crs_list[0]
    if system.area_of_use:
        return system.area_of_use.bounds
    if (known := system.to_authority()) and (area := pyproj.CRS.from_authority(*known).area_of_use):
        return area.bounds
    projection = system.coordinate_operation
    if projection and projection.method_name.startswith("Transverse Mercator"):
        middle = next(each for each in projection.params if each.name == "Longitude of natural origin")
        degrees = float(np.degrees(float(middle.value) * middle.unit_conversion_factor))
        return degrees - 3, -90, degrees + 3, 90
    return None

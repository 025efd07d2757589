"""A column of quantities, in whatever unit its heading or its cells give."""

import re
from collections.abc import Mapping, Sequence

from endgrain.custody.formats.cells import decimal_point_of, read_number, readings_of
from endgrain.sheets.headings import plain

PLAUSIBLE = {
    "area_ha": (0.01, 999),
    "margin_m": (10, 1e5),
    "length_cm": (20, 15_000),
    "diameter_mm": (20, 12_000),
    "permit_volume_m3": (10, 1e8),
    "log_count": (1, 1e5),
    "latitude": (-90, 90),
    "longitude": (-180, 180),
}
"""They settle whether 1,234 has a decimal comma."""
USUAL = {"length_cm": ((150, 2600), ("m", "dm", "cm", "mm")), "diameter_mm": ((40, 1500), ("m", "cm", "mm"))}
"""The sizes of logs, and the units in use. They settle the unit of a column that does not give one."""
NOTHING = re.compile(r"[-\u2013\u2014]+|n/?a|n\.a\.", re.IGNORECASE)
LONGEST = 50
WITH_UNIT = re.compile(r"(.*?\d)\s*([^\W\d_]+[23²³]?\s?[^\W\d_]*|°)\.?")


class Quantities:
    def __init__(
        self, column: str, units: Mapping[str, float], unit: str | None, texts: Sequence[str]
    ) -> None:
        """`unit` is the heading's."""
        self._column, self._units = column, units
        written = {text for text in texts if text and not NOTHING.fullmatch(text)}
        numbers = [self._split(text) for text in written]
        self._point = decimal_point_of(number for number, _ in numbers)
        self.unit = unit or self._unit_of([number for number, own in numbers if own is None])

    def read(self, text: str) -> float | None:
        """In the column's own unit. Raises ValueError."""
        if NOTHING.fullmatch(text):
            return None
        number, own = self._split(text)
        if (unit := own or self.unit) is None and self._column in USUAL and readings_of(number):
            raise ValueError("its unit is not clear. Put the unit in the heading, as in Length (cm)")
        scale = self._units[unit] if unit else 1
        low, high = PLAUSIBLE[self._column]
        return round(read_number(number, (low / scale, high / scale), self._point) * scale, 10)

    def _split(self, text: str) -> tuple[str, str | None]:
        found = len(text) <= LONGEST and WITH_UNIT.fullmatch(text)
        if found and (found[2] == "°" or plain(found[2]) in self._units):
            return found[1], plain(found[2]) or None
        return text, None

    def _unit_of(self, numbers: Sequence[str]) -> str | None:
        if self._column not in USUAL:
            own = self._column.rpartition("_")[2]
            return own if own in self._units else None
        (low, high), units = USUAL[self._column]
        readings = [values for number in numbers if any(values := readings_of(number).values())]
        fitting = [
            unit
            for unit in units
            if all(any(low <= value * self._units[unit] <= high for value in each) for each in readings)
        ]
        return fitting[0] if len(fitting) == 1 else None

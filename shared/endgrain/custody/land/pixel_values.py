"""Which of a raster's values count. Where that cannot be told from the values, the import must say."""

import math

import numpy as np
from numpy.typing import NDArray

from endgrain.custody.land.words import LayerKind

FIRST_YEAR_THAT_COUNTS = 2021
"""The EUDR asks about deforestation after 31 December 2020."""
EARLIEST_YEAR, LATEST_YEAR = 1900, 2100
MARKS = (1, 255)
"""What a map of only yes and no has for yes."""


class Threshold:
    """It is shown a raster part by part, and raises ValueError as soon as the values belie it."""

    def __init__(self, kind: LayerKind, given: float | None) -> None:
        self._is_loss, self._given = kind is LayerKind.FOREST_LOSS, given
        self.lowest, self.highest = math.inf, -math.inf
        """Of the values above 0 so far."""

    @property
    def least_value(self) -> float:
        if self._given is not None:
            return self._given
        return FIRST_YEAR_THAT_COUNTS if self._is_loss and self._are_years else self.lowest

    def counted(self, values: NDArray[np.number], has_data: NDArray[np.bool_]) -> NDArray[np.bool_]:
        marked = has_data & (values > 0)
        if len(found := values[marked]):
            self.lowest = min(self.lowest, float(found.min()))
            self.highest = max(self.highest, float(found.max()))
            if math.isinf(self.highest):
                raise ValueError("it holds an infinite value. Set that as its nodata value")
            is_yes_or_no = self.lowest == self.highest and self.lowest in MARKS
            if self._is_loss and self._given is None and not (self._are_years or is_yes_or_no):
                raise ValueError(
                    f"it has values from {self._span}, which may be years since 2000, classes or shares. "
                    f"Give the least value that counts, which is {FIRST_YEAR_THAT_COUNTS - 2000} for years"
                )
        return marked & (values >= self.least_value) if len(found) else marked

    def check_in_the_end(self) -> None:
        if self.highest < 0:
            raise ValueError("it has no value above 0 apart from its nodata value")
        if self.highest < self.least_value:
            raise ValueError(
                f"no pixel counts: its values run from {self._span}, and the least that counts is "
                f"{self.least_value:g}"
            )
        if self._is_loss and self._are_years and self.least_value < EARLIEST_YEAR:
            raise ValueError(
                f"it holds the years {self._span}, so the least value that counts must be a whole year, "
                f"such as {FIRST_YEAR_THAT_COUNTS}"
            )

    @property
    def _are_years(self) -> bool:
        return EARLIEST_YEAR <= self.lowest <= self.highest <= LATEST_YEAR

    @property
    def _span(self) -> str:
        return f"{self.lowest:g} to {self.highest:g}"

"""A row's amount of wood as solid cubic metres, with its bark. Any other measure needs a stated factor."""

import re
from typing import Any

from endgrain.custody.common.records import check_under_bark
from endgrain.custody.common.words import Bark, VolumeBasis
from endgrain.custody.formats.cells import decimal_point_of, read_number, readings_of
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.measures import SCALES, Kind, Measure, measure_of, unit_in
from endgrain.custody.formats.quantities import LONGEST, NOTHING
from endgrain.custody.formats.reading import Reading
from endgrain.sheets.tables import Row, Table

Cells = dict[str, Any]
Figure = tuple[float, Bark | None]

MEASURED, DECLARED = ("measured_volume_m3", "measured_under_bark_m3"), ("volume_m3", "under_bark_m3")
AMOUNTS = ("quantity", *DECLARED, *MEASURED, "weight")
COLUMNS = (*AMOUNTS, "unit", "bark", "factor")
MOST_PLAUSIBLE = 500
LEAST_FACTOR = 0.1
MOST_FACTORS: dict[object, float] = {Kind.TOP: 3, Kind.WEIGHT: 4, "cord": 3.7}
"""A cubic metre of any other measure holds at most one of wood."""
WITH_UNIT = re.compile(r"([^a-z]*?\d)\s*(\(?[^\W\d_].*)", re.IGNORECASE)
HOW_TO_CONVERT = (
    "Say how many solid m³ one {each} is, in a Factor column or as the import's factor (--factor), "
    "or leave the column unread"
)


class Volumes:
    """Reads the amounts of one table. `factor` is for the rows that have none of their own."""

    def __init__(self, table: Table, factor: float | None, reading: Reading) -> None:
        self._factor, self._reading = factor, reading
        self._headings = {each.column: heading for heading, each in table.headings if each}
        self._measures = {
            column: measure_of(each.unit) for column, each in table.meanings.items() if column in AMOUNTS
        }
        texts = {
            column: {text for row in table.rows if (text := _filled(row, column))}
            for column in COLUMNS
            if column in table.meanings
        }
        self.unread = self._not_about_volume(texts)
        """The columns whose headings are known, and that say nothing of this table's volumes."""
        self._columns = texts.keys() - self.unread
        self._points = {
            column: decimal_point_of(_split(each)[0] for each in texts[column]) for column in texts
        }
        lacking = [each for each in AMOUNTS if each in self._measures and not self._measures[each].unit]
        lacking += [each for each in AMOUNTS if each in self._measures and not self._measures[each].kind]
        self._takes_unit = next(iter(lacking), None) if "unit" in self._columns else None

    def _not_about_volume(self, texts: dict[str, set[str]]) -> set[str]:
        unread = set()
        if not any(map(unit_in, texts.get("unit", ()))):  # a part of a forest, or of a company
            unread.add("unit")
        if all(readings_of(text.rstrip("%m ")) for text in texts.get("bark", ())):  # its thickness
            unread.add("bark")
        has_unit = "unit" not in unread or any(_split(text)[1] for text in texts.get("quantity", ()))
        if not has_unit and self._measures.get("quantity") == Measure():  # it may count pieces
            unread.add("quantity")
        if any(texts.get(each) for each in AMOUNTS if each not in ("weight", *unread)):
            unread.add("weight")
        if texts.keys() & set(AMOUNTS) <= unread:
            unread |= {"unit", "bark", "factor"}
        return unread

    def read(self, row: Row) -> Cells:
        """As a tag's record has it. A measured volume goes first, and a converted one last."""
        for columns in (MEASURED, DECLARED, ("quantity",), ("weight",)):
            figures = [each for column in columns if (each := self._figure(row, column))]
            if figures:
                with blaming(row.place):
                    return _together(figures) | (
                        {"volume_basis": VolumeBasis.MEASURED} if columns is MEASURED else {}
                    )
        if "weight" in self.unread and _filled(row, "weight"):
            self._reading.note(
                f"{row.place} gets no volume: a weight is not read beside a column of volumes."
            )
        return {}

    def _figure(self, row: Row, column: str) -> Figure | None:
        if column not in self._columns or not (text := _filled(row, column)):
            return None
        with blaming(f"{row.place}: {column} {text[:60]!r}"):
            number, unit = _split(text)
            if column == self._takes_unit and not unit and (named := _filled(row, "unit")):
                unit = unit_in(named)
                if not unit and column != "quantity":
                    raise ValueError(f"{named[:60]!r} is not a known unit of volume or weight")
            measure = self._measure(row, column, unit)
            if column == "quantity" and measure == Measure(bark=measure.bark):
                self._reading.note(
                    f"{row.place} gets no volume: its quantity has no unit of volume or weight."
                )
                return None
            if (measure.kind is Kind.WEIGHT) != (measure.unit in ("t", "kg")):
                raise ValueError("its unit is not clear. Put the unit in the heading, as in Weight (t)")
            scale = SCALES[measure.unit or "m3"]
            amount = read_number(number, (0, MOST_PLAUSIBLE / scale), self._points[column]) * scale
            return round(amount * self._factor_for(row, column, measure), 10), measure.bark

    def _measure(self, row: Row, column: str, unit: str | None) -> Measure:
        measure = self._measures[column].overridden_by(measure_of(unit))
        if column.endswith("under_bark_m3"):
            measure = Measure(bark=Bark.UNDER).overridden_by(measure)
            if _filled(row, column.replace("under_bark", "volume")):  # a Bark column is about that one
                return measure
        if "bark" not in self._columns or not (said := _filled(row, "bark")):
            return measure
        if (bark := measure_of(unit_in(said)).bark) is None:
            raise ValueError(f"its bark, {said[:60]!r}, is not clear. Write under or over")
        if measure.bark not in (None, bark):
            raise ValueError(f"its unit says {measure.bark} bark, and {self._headings['bark']} says {bark}")
        return measure.overridden_by(Measure(bark=bark))

    def _factor_for(self, row: Row, column: str, measure: Measure) -> float:
        if measure.is_solid:
            return 1
        each = "t" if measure.kind is Kind.WEIGHT else "cord" if measure.unit == "cord" else "m³"
        what = f"{each} of {measure.kind}"
        if text := _filled(row, "factor"):
            factor, source = self._own_factor(text), f"the column {self._headings['factor']}"
        elif self._factor is None:
            how = HOW_TO_CONVERT.format(each=each)
            raise ValueError(f"{self._headings[column]} gives {measure.kind}, not solid cubic metres. {how}")
        elif (other := self._reading.converted or what) != what:
            raise ValueError(f"one factor cannot hold for a {other} and a {what}. Give a Factor column")
        else:
            factor, source, self._reading.converted = self._factor, "the import's factor", what
        most = MOST_FACTORS.get(each) or MOST_FACTORS.get(measure.kind, 1)
        if not LEAST_FACTOR <= factor <= most:
            raise ValueError(
                f"the factor {factor:g} is not between {LEAST_FACTOR:g} and {most:g}. "
                f"It says how many solid m³ one {what} is"
            )
        solid = f"{factor:g} solid m³ {measure.bark or Bark.UNDER} bark"
        self._reading.note(f"{self._headings[column]}: 1 {what} is read as {solid}, by {source}.")
        return factor

    def _own_factor(self, text: str) -> float:
        try:
            if text.endswith("%"):
                return read_number(text[:-1], (0, 400)) / 100
            return read_number(text, (0, 4), self._points["factor"])
        except ValueError:
            raise ValueError(f"its factor, {text[:60]!r}, is not a number") from None


def for_papers(cells: Cells) -> Cells:
    """A line of papers has one volume, and the trade counts under bark."""
    if "under_bark_m3" not in cells:
        return cells
    return cells | {"volume_m3": cells["under_bark_m3"], "bark": Bark.UNDER}


def _together(figures: list[Figure]) -> Cells:
    (volume, bark), (under, its_bark) = figures[0], figures[-1]
    if len(figures) == 1 or (bark is Bark.UNDER and volume == under):
        return {"volume_m3": volume} | ({"bark": bark} if bark else {})
    if bark is its_bark or its_bark is Bark.OVER:
        raise ValueError(f"{volume:g} and {under:g} m³ are not one volume over bark and one under bark")
    check_under_bark(volume, under)
    return {"volume_m3": volume, "bark": Bark.OVER, "under_bark_m3": under}


def _filled(row: Row, column: str) -> str:
    text = row.cells.get(column, "")
    return "" if NOTHING.fullmatch(text) else text


def _split(text: str) -> tuple[str, str | None]:
    found = len(text) <= LONGEST and WITH_UNIT.fullmatch(text)
    return (found[1], unit) if found and (unit := unit_in(found[2])) else (text, None)

"""What the headings of a table mean."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

NUMBERING = ("name", "namn", "navn", "id", "no", "nr", "nro", "num", "number", "nummer", "numero", "code")
"""What may follow a heading, as in `Tag no`. Where a table has two, the earlier is read."""
IGNORED = ""
"""What a person maps a heading to so that it is not read."""


@dataclass(frozen=True)
class OwnUnits:
    """For units that are put together from words, and so are too many to list."""

    whole: Callable[[str], str | None]
    """The unit that a text is."""
    among: Callable[[str], str | None]
    """The unit in a text that has other words too."""


@dataclass(frozen=True)
class Column:
    headings: tuple[str, ...] = ()
    """Beside its own name. Where a table has two, the earlier is read."""
    units: Mapping[str, float] = field(default_factory=dict)
    """For a quantity: what one of each unit is in the column's own."""
    is_shared: bool = False
    """It may be given once for many rows: above the table, or in the first of them."""
    is_name: bool = False
    """Its values tie rows to photos, letter for letter, so one name must not have two spellings."""
    fills_down: bool = True
    """If it is shared, a row that continues the one above has that one's value."""
    holds_units: bool = False
    """A unit that follows its heading is its value, and no further heading."""
    own_units: OwnUnits | None = None
    """In place of `units`. The layout's `other_heading` then knows its headings."""

    def unit_named(self, text: str) -> str | None:
        if self.own_units:
            return self.own_units.whole(text)
        return plain(text) if plain(text) in self.units else None


@dataclass(frozen=True)
class Meaning:
    column: str
    unit: str | None = None
    rank: int = 0


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, Column]
    required: tuple[str, ...]
    item: str | None = None
    """The column that tells rows apart, where they share the required one."""
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Headings that a person has mapped, each to a column or to `IGNORED`."""
    other_heading: Callable[[str, bool], Meaning | None] | None = None
    """The meaning of a heading that no column lists, given whether it stands in a header."""

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.item, *self.required) if self.item else self.required

    def meaning(self, heading: str, in_header: bool = False) -> Meaning | None:
        if (column := self._chosen.get(key := plain(heading))) is None:
            if key in self._known or not self.other_heading:
                return self._known.get(key)
            other = self.other_heading(heading, in_header)
            return other if other and other.column in self.columns else None
        if column == IGNORED:
            return None
        if own_units := self.columns[column].own_units:
            return Meaning(column, own_units.among(heading), -1)
        ending = plain(re.split(r"[\s(\[_,]+", heading.strip())[-1])
        return Meaning(column, ending if ending in self.columns[column].units else None, -1)

    def is_chosen(self, heading: str) -> bool:
        return plain(heading) in self._chosen

    def header(self, cells: Sequence[str]) -> list[Meaning | None]:
        """Of two headings for one column, the one that says it more plainly is kept."""
        meanings = [self.meaning(cell, in_header=True) for cell in cells]
        best: dict[str, int] = {}
        for each in filter(None, meanings):
            best[each.column] = min(each.rank, best.get(each.column, each.rank))
        return [each if each and each.rank == best[each.column] else None for each in meanings]

    @cached_property
    def _chosen(self) -> dict[str, str]:
        return {plain(heading): column for heading, column in self.chosen.items()}

    @cached_property
    def _known(self) -> dict[str, Meaning]:
        spellings: list[tuple[str, str, str | None]] = []
        for name, column in self.columns.items():
            if column.own_units:
                continue
            stem, _, unit = name.rpartition("_")
            headings = (stem if unit in column.units else name, *column.headings)
            own_first = sorted(column.units, key=lambda each: each != unit)
            spellings += [
                (f"{heading}{joint}{each}", name, each)
                for each in own_first
                for heading in headings
                for joint in ("", "in")
            ]
            spellings += [(heading, name, None) for heading in headings]
        for name, column in self.columns.items():
            for heading in () if column.units else (name, *column.headings):
                spellings += [(f"{heading}{ending}", name, None) for ending in NUMBERING]
        known: dict[str, Meaning] = {}
        ranked = sorted(enumerate(spellings), key=lambda each: bool(each[1][2]))  # diameter is not dia, meter
        for rank, (heading, name, in_unit) in ranked:
            known.setdefault(plain(heading), Meaning(name, in_unit, rank))
        return known


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold())


def plain(heading: str) -> str:
    """Without case, spaces and marks, and with m³ as m3."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading)).casefold()

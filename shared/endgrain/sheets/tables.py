"""Finding the table in a grid, and telling its rows from what stands around them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown, folded
from endgrain.sheets.cells import Line, Merged, Uncalculated, as_name
from endgrain.sheets.grids import TOP_LINES, WORKBOOK, Grid, read_grids
from endgrain.sheets.headings import Layout, Meaning, plain
from endgrain.sheets.limits import MOST_COLUMNS, refuse_over
from endgrain.sheets.margins import facts_in, is_label, subtotal_of

SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#{3,})")
RECALCULATE = "Open the workbook, and save it as .xlsx. In LibreOffice, first press Ctrl+Shift+F9"
DIGIT = re.compile(r"\d")
WORDS = re.compile(r"\D+(3\W*)?")
AMOUNT = re.compile(r"[\d\s.,]+(\s?[a-z]{1,3}[23²³]?\w*)?")


class Cells(dict[str, str]):
    """A cell that it lacks is empty."""

    __slots__ = ()

    def __missing__(self, key: str) -> str:
        return ""


@dataclass(frozen=True, slots=True)
class Row:
    grid_name: str
    line: int
    cells: Cells
    """By column, trimmed."""
    others: dict[str, str]
    """By heading, the cells with text that are not read."""

    @property
    def place(self) -> str:
        """For a message."""
        return f"{self.grid_name}, line {self.line}"


@dataclass
class Table:
    grid: Grid
    headings: list[tuple[str, Meaning | None]]
    """Those of the header, and the labels above it that were read."""
    rows: list[Row] = field(default_factory=list)
    skipped: list[Line] = field(default_factory=list)

    @property
    def meanings(self) -> dict[str, Meaning]:
        return {meaning.column: meaning for _, meaning in self.headings if meaning}


class Unmapped(EndgrainError):
    """The file can be read once a person has said what one of these headings means."""

    def __init__(self, problem: str, headings: Sequence[str]) -> None:
        super().__init__(problem)
        self.headings = list(headings)


def grids_for(data: bytes, name: str, layout: Layout) -> list[Grid]:
    return read_grids(data, name, lambda lines: recognised(lines, layout))


def read_tables(grids: Sequence[Grid], name: str, layout: Layout) -> list[Table]:
    """Of each sheet that has one."""
    if tables := [read_table(grid, layout) for grid in grids if recognised(grid.lines, layout)]:
        return tables
    headings = likely_headings(grids, layout)
    shown = f" Its headings seem to be {', '.join(headings)[:300]}." if headings else ""
    raise Unmapped(
        f"{name} has no header row with the columns {', '.join(layout.required)}.{shown}", headings
    )


def likely_headings(grids: Sequence[Grid], layout: Layout) -> list[str]:
    """The line near the top with the most cells that are words, for when no heading is known."""
    top = [cells for grid in grids for _, cells in grid.lines[:TOP_LINES]]

    def likelihood(cells: list[str]) -> tuple[int, bool]:
        return sum(bool(WORDS.fullmatch(cell)) for cell in cells), not any(facts_in(cells, layout))

    likeliest = max(top, key=likelihood, default=[])
    return [cell for cell in likeliest if cell][:100]


def recognised(lines: Sequence[Line], layout: Layout) -> int:
    """How many of the layout's columns the lines have, or 0 if they lack a required one."""
    if (place := _header_place(lines, layout)) is None:
        return 0
    columns = {each.column for each in layout.header(lines[place][1]) if each}
    columns |= {column for _, cells in lines[:place] for column, _, _ in facts_in(cells, layout)}
    return len(columns) if columns >= set(layout.required) else 0


def _header_place(lines: Sequence[Line], layout: Layout) -> int | None:
    """The line with the most headings. A title, or a label with its value, has few."""
    ranked = []
    for place, (_, cells) in enumerate(lines[:TOP_LINES]):
        known = [each.column for each in map(layout.meaning, cells) if each]
        values = [
            value
            for column, _, value in facts_in(cells, layout)
            if layout.columns[column].holds_units or not layout.meaning(value, in_header=True)
        ]
        in_header = (layout.meaning(cell, in_header=True) for cell in cells if cell not in values)
        has_quantity = layout.item and any(layout.columns[each.column].units for each in in_header if each)
        if not (set(known) & set(layout.keys) or has_quantity):
            continue
        filled = [cell for cell in cells if cell]
        below = [cell for _, following in lines[place + 1 : place + 2] for cell in following if cell]
        is_title = len(filled) == 1 and len(below) > 1 and layout.item not in known
        is_fact = any(DIGIT.search(value) for value in values) and 2 * len(known) <= len(filled)
        if layout.item in known or not (layout.item and (is_title or is_fact)):
            ranked.append((layout.item in known, len(set(known)), len(known) / len(filled), -place))
    return -max(ranked)[-1] if ranked else None


def read_table(grid: Grid, layout: Layout) -> Table:
    place = _header_place(grid.lines, layout) or 0
    reader = _Reader(grid, layout, grid.lines[place])
    above, body = grid.lines[:place], list[Line]()
    for line in grid.lines[place + 1 :]:
        if reader.is_header(line[1]):  # joined files and printed pages repeat it
            end = len(body)
            while end and reader.stands_apart(body[end - 1][1]):
                end -= 1
            reader.read(above, body[:end])
            above, body = body[end:], []
            reader.begin(line)
        else:
            body.append(line)
    reader.read(above, body)
    return reader.table


class _Reader:
    """Reads the runs of rows that stand under a header."""

    def __init__(self, grid: Grid, layout: Layout, header: Line) -> None:
        self._layout, self._facts = layout, dict[str, str]()
        self._names: set[str] = set()
        self._spellings: dict[tuple[str, str], str] = {}
        self._has_items = False
        self._seen: set[tuple[str, Meaning | None]] = set()
        self._header: list[Meaning | None] = []
        self.table = Table(grid, [])
        self.begin(header)

    def begin(self, header: Line) -> None:
        line, self._headings = header
        self._header = self._layout.header(self._headings)
        columns = [each.column for each in self._header if each]
        if twice := [column for column in columns if columns.count(column) > 1]:
            raise self._error(line, f"two columns both mean {twice[0]!r}")
        units = self.table.meanings
        if any(each and units.get(each.column, each).unit != each.unit for each in self._header):
            raise self._error(line, "this header has other units than the one above it")
        for pair in zip(self._headings, self._header, strict=True):
            if pair[0] and pair not in self._seen:
                self._seen.add(pair)
                self.table.headings.append(pair)
        refuse_over(len(self._seen), MOST_COLUMNS, "columns", self.table.grid.name)
        self._key_places = [
            n for n, each in enumerate(self._header) if each and each.column in self._layout.keys
        ]
        self._plain_headings = {plain(heading) for heading in self._headings if heading}

    def is_header(self, cells: Sequence[str]) -> bool:
        first = next(cell for cell in cells if cell)
        if plain(first) not in self._plain_headings:
            return False
        known = {each.column for each in self._layout.header(cells) if each}
        return known >= {each.column for each in self._header if each} and (
            len(known) > 1 or len(self._plain_headings) == sum(map(bool, cells))
        )

    def stands_apart(self, cells: Sequence[str]) -> bool:
        """It begins with a label, where a row would begin with a value."""
        first = next(cell for cell in cells if cell)
        is_title = self._layout.item is not None and self._layout.meaning(first) is not None
        return is_title or (":" in first and any(facts_in([first], self._layout)))

    def read(self, above: Sequence[Line], body: Sequence[Line]) -> None:
        self._note_facts(above)
        previous: dict[str, str] = {}
        for count, (line, cells) in enumerate(body):
            if not previous and self._note_units(cells):
                continue
            if self._is_footer(cells, count == len(body) - 1):
                self.table.skipped.append((line, cells))
                continue
            if self.table.grid.form != WORKBOOK and any(cells[len(self._header) :]):
                raise self._error(line, "there are more cells than the header has columns")
            previous = self._add(line, cells, previous)

    def _note_facts(self, above: Sequence[Line]) -> None:
        in_table = {each.column for each in self._header if each}
        facts: dict[str, str] = {}
        for line, cells in above:
            found = [fact for fact in facts_in(cells, self._layout) if fact[0] not in in_table]
            for column, label, value in found:
                value = self._checked(line, label, column, value)
                if facts.setdefault(column, value) != value:
                    raise self._error(line, f"an earlier line gives another {column}, {facts[column]}")
                if column not in self.table.meanings:
                    self.table.headings.append((label, Meaning(column)))
            if not found:
                self.table.skipped.append((line, cells))
        is_next_paper = any(
            facts.get(key, held) != held for key in self._layout.keys if (held := self._facts.get(key))
        )
        self._facts = facts if is_next_paper else self._facts | facts

    def _note_units(self, cells: Sequence[str]) -> bool:
        """A row of units may stand under the headings."""
        units = {
            each.column: unit
            for each, cell in zip(self._header, cells, strict=False)
            if each and (unit := self._layout.columns[each.column].unit_named(cell))
        }
        has_key = any(plain(cell) for n, cell in enumerate(cells) if n in self._key_places)
        if has_key or re.search(r"(?<![a-z])\d", " ".join(cells), re.IGNORECASE):
            return False
        for number, (heading, each) in enumerate(self.table.headings):
            if (
                each
                and each.column in units
                and (not each.unit or self._layout.columns[each.column].own_units)
            ):
                unit = " ".join(dict.fromkeys(f"{each.unit or ''} {units[each.column]}".split()))
                self.table.headings[number] = heading, Meaning(each.column, unit, each.rank)
        return bool(units) or all(re.fullmatch(r"[(\[].*[)\]]|\W*", cell) for cell in cells)

    def _is_footer(self, cells: Sequence[str], is_last: bool) -> bool:
        keys = [cells[n] for n in self._key_places if n < len(cells) and cells[n]]
        filled = [(n, cell) for n, cell in enumerate(cells) if cell]
        labels = keys or [filled[0][1]]
        if any(is_label(cell) or subtotal_of(cell) in self._names for cell in labels) or filled[0][
            1
        ].endswith(":"):
            return True
        if not keys:
            if not self._key_places and len(filled) == len(self._plain_headings):
                return False
            return all(AMOUNT.fullmatch(cell) and not self._is_text(n) for n, cell in filled)
        if not (item := self._layout.item) or not self.table.rows:
            return False
        if self.stands_apart(cells):
            return True
        return self._is_remark(filled, item) or (is_last and self._is_count(keys, filled[0][0], item))

    def _is_remark(self, filled: Sequence[tuple[int, str]], item: str) -> bool:
        """Words, perhaps with the count of the rows, where the rows above have numbered names."""
        (place, label), *rest = filled
        column, count = self._column_at(place), str(len(self.table.rows))
        is_worded = not DIGIT.search("".join([label, *(cell for _, cell in rest if cell != count)]))
        is_numbered = column in self._layout.keys and DIGIT.search(self.table.rows[-1].cells[column or item])
        may_be_item = column == item and " " not in label
        return bool(self._has_items and is_worded and is_numbered and len(rest) <= 1 and not may_be_item)

    def _is_count(self, keys: Sequence[str], place: int, item: str) -> bool:
        """The number of rows stands where the items stood, with nothing to say whose item it would be."""
        is_alone = keys == [str(len(self.table.rows))] and len(self._key_places) > 1
        return is_alone and self._column_at(place) == item and not self.table.rows[-1].cells[item].isdecimal()

    def _column_at(self, place: int) -> str | None:
        each = self._header[place] if place < len(self._header) else None
        return each.column if each else None

    def _is_text(self, place: int) -> bool:
        column = self._column_at(place)
        return column is not None and not self._layout.columns[column].units

    def _add(self, line: int, cells: Sequence[str], previous: dict[str, str]) -> dict[str, str]:
        own, others = {}, {}
        for heading, each, cell in zip(self._headings, self._header, cells, strict=False):
            if not cell:
                continue
            if each is None:
                others[heading] = cell
            elif not (isinstance(cell, Merged) and self._layout.columns[each.column].units):
                own[each.column] = self._checked(line, heading, each.column, cell)
        if self._layout.item and not all(key in own or key in self._facts for key in self._layout.required):
            # Merged cells are saved as one value with empty cells below it.
            above = ((name, self._layout.columns[name]) for name in previous)
            own = {name: previous[name] for name, each in above if each.is_shared and each.fills_down} | own
        for column, name in own.items():
            if self._layout.columns[column].is_name:
                own[column] = self._as_first_spelled(line, column, as_shown(name))
        self._names.update(own.values())
        self._has_items |= self._layout.item in own
        self.table.rows.append(Row(self.table.grid.name, line, Cells(self._facts | own), others))
        return own

    def _checked(self, line: int, heading: str, column: str, cell: str) -> str:
        if isinstance(cell, Uncalculated):
            raise self._error(line, f"{heading} holds a formula that was never calculated. {RECALCULATE}")
        if SPREADSHEET_ERROR.fullmatch(cell):
            raise self._error(line, f"{heading} holds the spreadsheet's error {cell}")
        try:
            return as_name(cell) if self._layout.columns[column].is_name else cell
        except ValueError as error:
            raise self._error(line, f"{heading} {cell}: {error}") from None

    def _as_first_spelled(self, line: int, column: str, name: str) -> str:
        """Case and spaces do not count. A name that differs only a little more is more likely a slip."""
        loose = " ".join(unicodedata.normalize("NFKC", name).casefold().removesuffix(".").split())
        if folded(other := self._spellings.setdefault((column, loose), name)) != folded(name):
            raise self._error(line, f"the {column} {name!r} is written {other!r} above. Use one spelling")
        return other

    def _error(self, line: int, problem: str) -> EndgrainError:
        return EndgrainError(f"{self.table.grid.name}, line {line}: {problem}.")

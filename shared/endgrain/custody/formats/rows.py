"""A sheet's rows as values: numbers in their units, dates in their order, and names as they are shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from endgrain.basics.dates import DateOrder, UnknownOrder, order_of_column, order_shown_by, read_time
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.cells import ROUNDED, read_date
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.layouts import LAYOUTS
from endgrain.custody.formats.quantities import NOTHING, PLAUSIBLE, Quantities
from endgrain.custody.formats.reading import Heading, Options, Reading
from endgrain.sheets.grids import Grid
from endgrain.sheets.headings import Layout
from endgrain.sheets.tables import Table, Unmapped, grids_for, likely_headings, read_tables, recognised

Reader = Callable[[str], object]


@dataclass(frozen=True)
class Values:
    place: str
    cells: dict[str, Any]
    """By column, without the empty ones."""
    unknown: dict[str, str]
    """By heading, the cells of which nobody has said what they mean."""


def layout_of(kind: ImportKind, options: Options) -> Layout:
    layout = LAYOUTS[kind]
    for heading, column in options.columns.items():
        if column and column not in layout.columns:
            raise EndgrainError(
                f"{heading} cannot mean {column}. The columns are {', '.join(layout.columns)}."
            )
    return replace(layout, chosen=options.columns) if options.columns else layout


def read_rows(
    data: bytes, name: str, kind: ImportKind, options: Options, reading: Reading
) -> Iterator[Values]:
    layout = layout_of(kind, options)
    grids = grids_for(data, name, layout)
    reading.form = grids[0].form if grids else "workbook"
    others = [_other_kind(grid, kind, layout) for grid in grids]
    ours = [grid for grid, other in zip(grids, others, strict=True) if not other]
    if any(others) and not any(recognised(grid.lines, layout) for grid in ours):
        other = next(filter(None, others))
        problem = f"{name} has the columns of {other}, not of {kind}. Import it as {other}, "
        problem += f"or say which heading means {layout.required[0]}."
        raise Unmapped(problem, likely_headings(grids, layout))
    tables = read_tables(ours, name, layout)
    for grid in grids:
        if grid.lines and all(table.grid is not grid for table in tables):
            reading.note(f"{grid.name} is not read: it has no table of {kind}.")
    for table in tables:
        yield from _values(table, layout, options, reading)


def _other_kind(grid: Grid, kind: ImportKind, layout: Layout) -> ImportKind | None:
    counts = {each: recognised(grid.lines, LAYOUTS[each]) for each in ImportKind if each is not kind}
    for heading in layout.chosen:  # a person has said that it is not the other kind's
        counts = {each: count - bool(LAYOUTS[each].meaning(heading)) for each, count in counts.items()}
    likeliest = max(counts, key=counts.__getitem__)
    return likeliest if counts[likeliest] > max(recognised(grid.lines, layout), 1) else None


def _values(table: Table, layout: Layout, options: Options, reading: Reading) -> Iterator[Values]:
    readers: dict[str, Reader] = dict.fromkeys(table.meanings, _name)
    units = {}
    for column, meaning in table.meanings.items():
        texts = [row.cells[column] for row in table.rows]
        if column in PLAUSIBLE:
            quantities = Quantities(column, layout.columns[column].units, meaning.unit, texts)
            readers[column], units[column] = quantities.read, quantities.unit
        elif column in ("date", "cut_at"):
            readers[column] = cache(partial(_when, column, options.date_order or order_of_column(set(texts))))
    for heading, each in table.headings:
        cells = (row.cells[each.column] if each else row.others.get(heading) for row in table.rows)
        example = next(filter(None, cells), "")[:60] or None
        unit = units.get(each.column) if each else None
        reading.saw(Heading(heading=heading, column=each and each.column, unit=unit, example=example))
    for line, texts in table.skipped:
        reading.note(f"{table.grid.name}, line {line} is not read: {_joined(texts)}")
    unknown = [heading for heading, each in table.headings if not each and not layout.is_chosen(heading)]
    for row in table.rows:
        values = {}
        for column, read in readers.items():
            text = row.cells[column]
            with blaming(f"{row.place}: {column} {text[:60]!r}"):
                if text and (value := read(text)) is not None:
                    values[column] = value
                elif column in layout.required:
                    raise ValueError("every row needs one")
        yield Values(row.place, values, {heading: row.others.get(heading, "") for heading in unknown})


def _name(text: str) -> str:
    if ROUNDED.fullmatch(text):
        raise ValueError("a spreadsheet has rounded this number; format its column as text")
    return as_shown(text)


def _when(column: str, order: DateOrder | None, text: str) -> object:
    if NOTHING.fullmatch(text):
        return None
    try:
        if column == "date":
            return read_date(as_shown(text), order)
        return read_time(as_shown(text), order or order_shown_by(text)).isoformat()
    except UnknownOrder as error:
        raise ValueError(f"{error}, or give the order of dates") from None


def _joined(texts: Sequence[str]) -> str:
    return " · ".join(filter(None, texts))[:100]

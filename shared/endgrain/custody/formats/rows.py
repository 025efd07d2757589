"""A sheet's rows as values: numbers in their units, dates in their order, and names as they are shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from endgrain.basics.dates import DateOrder, UnknownOrder, order_of_column, order_shown_by, read_time
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown, folded
from endgrain.custody.common.certification import NO_CLAIM, SCHEME
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats import volumes
from endgrain.custody.formats.cells import ROUNDED, read_date
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.layouts import LAYOUTS
from endgrain.custody.formats.measures import measure_of
from endgrain.custody.formats.quantities import NOTHING, PLAUSIBLE, Quantities
from endgrain.custody.formats.reading import Heading, Options, Reading
from endgrain.sheets.cells import as_name
from endgrain.sheets.grids import Grid
from endgrain.sheets.headings import Layout
from endgrain.sheets.tables import Table, Unmapped, grids_for, likely_headings, read_tables, recognised

Cells = dict[str, Any]
Reader = Callable[[str], object]

MAY_BE_DASHED = ("hs_heading", "eudr_references", "verification_numbers", "declaration_identifiers")


@dataclass(frozen=True, slots=True)
class Values:
    place: str
    cells: Cells
    """By column, without the empty ones. The amount of wood is in the fields of a tag's record."""
    unknown: dict[str, str]
    """By heading, the cells with text of which nobody has said what they mean."""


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
    for grid in grids:
        grid.lines.clear()  # the tables have all that is needed
    for table in tables:
        yield from _values(table, layout, options, reading)


def _other_kind(grid: Grid, kind: ImportKind, layout: Layout) -> ImportKind | None:
    counts = {each: recognised(grid.lines, LAYOUTS[each]) for each in ImportKind if each is not kind}
    for heading in layout.chosen:  # a person has said that it is not the other kind's
        counts = {each: count - bool(LAYOUTS[each].meaning(heading)) for each, count in counts.items()}
    likeliest = max(counts, key=counts.__getitem__)
    return likeliest if counts[likeliest] > max(recognised(grid.lines, layout), 1) else None


def _values(table: Table, layout: Layout, options: Options, reading: Reading) -> Iterator[Values]:
    readers: dict[str, Reader] = {column: _name for column in table.meanings if column not in volumes.COLUMNS}
    amounts = volumes.Volumes(table, options.factor, reading)
    units = {}
    for column, meaning in table.meanings.items():
        texts = [row.cells[column] for row in table.rows]
        if column in volumes.AMOUNTS:
            implied = "m3" if column.endswith("_m3") and not measure_of(meaning.unit).unit else None
            units[column] = " ".join(filter(None, (implied, meaning.unit))) or None
        elif column in MAY_BE_DASHED:
            readers[column] = _unless_nothing
        elif column in PLAUSIBLE:
            quantities = Quantities(column, layout.columns[column].units, meaning.unit, texts)
            readers[column], units[column] = quantities.read, quantities.unit
        elif column in ("date", "cut_at"):
            readers[column] = cache(partial(_when, column, options.date_order or order_of_column(set(texts))))
    examples = {heading: text for row in reversed(table.rows) for heading, text in row.others.items()}
    for heading, each in table.headings:
        if each and each.column in ("claim", "pefc_claim") and {"claim", "pefc_claim"} <= readers.keys():
            readers[each.column] = partial(_claim, heading)
        cells = (row.cells[each.column] for row in table.rows) if each else [examples.get(heading)]
        first = next(filter(None, cells), "")
        example = (getattr(first, "shown", None) or first)[:60] or None
        read_as = each.column if each and each.column not in amounts.unread else None
        reading.saw(Heading(heading=heading, column=read_as, unit=units.get(read_as or ""), example=example))
    for line, texts in table.skipped:
        reading.note(f"{table.grid.name}, line {line} is not read: {_joined(texts)}")
    unknown = {heading for heading, each in table.headings if not each and not layout.is_chosen(heading)}
    table.rows.reverse()
    while table.rows:  # each row's memory is free for its record
        row, values = table.rows.pop(), {}
        for column, read in readers.items():
            if (text := row.cells[column]) or column in layout.required:
                with blaming(f"{row.place}: {column} {text[:60]!r}"):
                    if text and (value := read(text)) is not None:
                        values[column] = value
                    elif column in layout.required:
                        raise ValueError("every row needs one")
        others = {heading: text for heading, text in row.others.items() if heading in unknown}
        yield Values(row.place, values | amounts.read(row), others)


def _name(text: str) -> str:
    if ROUNDED.fullmatch(text):
        raise ValueError("a spreadsheet has rounded this number; format its column as text")
    return as_shown(as_name(text))


def _unless_nothing(text: str) -> str | None:
    return None if NOTHING.fullmatch(text) else _name(text)


def _claim(heading: str, text: str) -> str:
    """Beside another scheme's claim, `100%` needs the scheme that its heading names."""
    scheme, text = SCHEME.search(heading), _name(text)
    return (
        f"{scheme[0].upper()} {text}"
        if scheme and not (SCHEME.search(text) or NO_CLAIM.fullmatch(text))
        else text
    )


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


def agreeing(found: dict[str, Cells], key: str, cells: Cells) -> Cells:
    """Rows about one thing may add to each other, and must not contradict. Returns all that they say."""
    earlier = found.setdefault(key, {})
    for column, value in cells.items():
        if _meant(earlier.setdefault(column, value)) != _meant(value):
            raise ValueError(f"an earlier row gives {key} another {column}, {earlier[column]}")
    return earlier


def _meant(value: object) -> object:
    return folded(value) if isinstance(value, str) else value

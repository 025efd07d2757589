"""Reads CSV files as spreadsheets really save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from endgrain.errors import EndgrainError

SEPARATORS = ",;\t|"
TITLE_ROWS = 30
"""How far down the header may stand."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column, trimmed. A column that the file lacks is empty."""


def read_sheet(
    data: bytes, name: str, columns: Mapping[str, Collection[str]], required: Collection[str]
) -> Iterator[Row]:
    """The rows under the header. `columns` gives each column's other headings; case and spacing are free."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise EndgrainError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    known = {_plain(heading): column for column, others in columns.items() for heading in (column, *others)}
    for separator in SEPARATORS:
        lines = _lines(text, separator, name)
        for line, cells in islice(lines, TITLE_ROWS):
            header = [known.get(_plain(cell)) for cell in cells]
            if set(required) <= set(header):
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise EndgrainError(f"{name}, line {line}: two columns both mean {twice[0]!r}.")
                return _rows(lines, header, name, known, columns)
    raise EndgrainError(f"{name} has no header row with the columns {', '.join(required)}.")


def _rows(
    lines: Iterator[tuple[int, list[str]]],
    header: list[str | None],
    name: str,
    known: Mapping[str, str],
    columns: Collection[str],
) -> Iterator[Row]:
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise EndgrainError(f"{name}, line {line}: there are more cells than the header has columns.")
        if [known.get(_plain(cell)) for cell in cells] != header:  # joined files repeat it
            found = {column: cell for column, cell in zip(header, cells, strict=False) if column}
            yield Row(line, dict.fromkeys(columns, "") | found)


def _lines(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(trimmed := [cell.strip(" \t\r\n\xa0\ufeff\x1a") for cell in cells]):
                yield reader.line_num, trimmed
    except csv.Error as error:
        raise EndgrainError(f"{name}, line {reader.line_num}: {error}.") from error


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()

"""The visible sheets of a workbook in the format of Excel 97 to 2003."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import xlrd
from xlrd.sheet import Cell

from endgrain.basics.errors import EndgrainError
from endgrain.sheets.cells import UNCALCULATED, Line, Sheet
from endgrain.sheets.limits import MOST_CELLS, refuse_over
from endgrain.sheets.number_formats import BUILT_IN, NumberFormat

LARGEST_FILE = 30_000_000
"""The library holds a whole sheet, at up to six times its size."""
ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
"""An .xlsx file with a password is wrapped in this format."""


def sheets_of(data: bytes, name: str) -> Iterator[Sheet]:
    if ENCRYPTED in data:
        raise EndgrainError(f"{name} has a password. Save a copy without one.")
    if len(data) > LARGEST_FILE:
        raise EndgrainError(f"{name} is an .xls file of over {LARGEST_FILE // 10**6} MB. Save it as .xlsx.")
    with _damage_as_error(name):
        book = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
        by_key = {
            key: NumberFormat(BUILT_IN.get(key) or each.format_str or "", bool(book.datemode))
            for key, each in book.format_map.items()
        }
        formats, cells = [by_key[style.format_key] for style in book.xf_list], 0
        for place in range(book.nsheets):
            sheet = book.sheet_by_index(place)
            # Formatted empty cells count here, since the library has made room for them.
            refuse_over(
                cells := cells + sum(map(sheet.row_len, range(sheet.nrows))), 6 * MOST_CELLS, "cells", name
            )
            if not sheet.visibility:
                merges = [(top + 1, bottom, left) for top, bottom, left, _ in sheet.merged_cells]
                yield Sheet(sheet.name, _lines(sheet, formats, name), merges)
            book.unload_sheet(place)


@contextmanager
def _damage_as_error(name: str) -> Iterator[None]:
    try:
        yield
    except (EndgrainError, MemoryError):
        raise
    except Exception as error:  # the library raises many kinds of error on a damaged file
        if "encrypted" in str(error):
            raise EndgrainError(f"{name} has a password. Save a copy without one.") from None
        raise EndgrainError(f"{name} is not a workbook that can be read: {str(error)[:200]}.") from None


def _lines(sheet: xlrd.sheet.Sheet, formats: Sequence[NumberFormat], name: str) -> Iterator[Line]:
    """A formula that was never calculated is saved as one that gave an empty text.

    It is taken as the former in a column that has nothing else below its heading.
    """
    filled = Counter[int]()
    for values in map(sheet.row_values, range(sheet.nrows)):
        places = [place for place, value in enumerate(values) if value != ""]
        filled.update(places if len(places) > 1 else ())  # a title stands alone in its row
    with _damage_as_error(name):
        for line in range(sheet.nrows):
            if any(value != "" for value in sheet.row_values(line)):
                row = enumerate(sheet.row(line))
                yield line + 1, [_value(cell, formats, filled[place] <= 1) for place, cell in row]


def _value(cell: Cell, formats: Sequence[NumberFormat], is_column_empty: bool) -> str:
    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return formats[cell.xf_index or 0].cell(float(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code[int(cell.value)])
    if cell.ctype == xlrd.XL_CELL_TEXT and not cell.value and is_column_empty:
        return UNCALCULATED
    return str(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)

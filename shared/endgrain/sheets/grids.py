"""A file's cells as text, before anything is known of what they mean."""

import csv
import datetime
import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from endgrain.basics.errors import EndgrainError

SEPARATORS = ",;\t|"
TOP_LINES = 60
"""How far down the header may stand."""
MOST_CELLS = 20_000_000
MOST_UNPACKED_BYTES = 1_000_000_000
EXACT_DIGITS = 15
"""A spreadsheet keeps no more of a number."""
ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1257", "cp932", "cp949", "gb18030"),
)
"""What spreadsheets save text in."""
PADDING = " \t\r\n\xa0\ufeff\x1a"

Line = tuple[int, list[str]]
"""Its number in the file, and its trimmed cells. A line without any text is left out."""


class Number(str):
    """A cell that a workbook holds as a number, so its point is a decimal point."""


class Merged(str):
    """A cell that is merged with the one above it. It shares that one's name, and has no quantity itself."""


@dataclass(frozen=True)
class Grid:
    name: str
    """The file's, and the sheet's if there are several."""
    form: str
    lines: list[Line]


def read_grids(data: bytes, name: str, known_in: Callable[[list[Line]], int]) -> list[Grid]:
    """One for text, and one for each visible sheet of a workbook. `known_in` counts the known headings."""
    if not data:
        raise EndgrainError(f"{name} is empty.")
    if data.startswith((ZIP, OLD_OFFICE)):
        return _of_workbook(data, name)
    return [_of_text(data, name, known_in)]


def _of_text(data: bytes, name: str, known_in: Callable[[list[Line]], int]) -> Grid:
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS, no_match_encoding=None)[
        "encoding"
    ]
    if encoding is None:
        raise EndgrainError(f"{name} is no workbook, and no plain text: it may hold control characters.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise EndgrainError(f"{name} is damaged {encoding} text. Save it again as 'CSV UTF-8'.") from None
    if sum(map(text.count, f"{SEPARATORS}\n")) > MOST_CELLS:
        raise EndgrainError(f"{name} has over {MOST_CELLS:,} cells. Split it.")
    separator = max(SEPARATORS, key=lambda each: _fitness(text, each, known_in))
    try:
        return Grid(name, f"text in {encoding}", list(_lines(text, separator)))
    except csv.Error as error:
        raise EndgrainError(f"{name}: {error}. Is a quotation mark left open?") from None


def _fitness(text: str, separator: str, known_in: Callable[[list[Line]], int]) -> tuple[float, ...]:
    """The right separator shows the most headings. A lone one may be a title above unknown ones."""
    try:
        top = list(islice(_lines(text, separator), TOP_LINES))
    except csv.Error:
        return ()
    known, split = known_in(top), sum(len(cells) > 1 for _, cells in top) / max(len(top), 1)
    return known if known > 1 else 0, split > 0.5, known, 0 if known else split


def _lines(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(trimmed := [cell.strip(PADDING) for cell in cells]):
            yield reader.line_num, trimmed


def _of_workbook(data: bytes, name: str) -> list[Grid]:
    from python_calamine import CalamineError, PasswordError, SheetTypeEnum, SheetVisibleEnum, load_workbook

    grids, cells = [], 0
    try:
        if data.startswith(ZIP) and _unpacked_size(data) > MOST_UNPACKED_BYTES:
            raise EndgrainError(f"{name} unpacks to over {MOST_UNPACKED_BYTES // 10**6:,} MB. Split it.")
        book = load_workbook(io.BytesIO(data))
        shown = [
            each.name
            for each in book.sheets_metadata
            if (each.typ, each.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        ]
        for title in shown:
            sheet = book.get_sheet_by_name(title, load_merged_cells=not _is_open_document(data))
            if (cells := cells + sheet.height * sheet.width) > MOST_CELLS:
                raise EndgrainError(f"{name} has over {MOST_CELLS:,} cells. Split it.")
            rows = [list(map(_text, row)) for row in sheet.to_python(preserve_errors=True)]
            top, left = sheet.start or (0, 0)
            merged = [] if _is_open_document(data) else sheet.merged_cell_ranges or []
            for (first, column), (last, _) in merged:
                if first >= top and 0 <= column - left < sheet.width:
                    _spread(rows[first - top : last - top + 1], column - left)
            lines = [(number, row) for number, row in enumerate(rows, start=top + 1) if any(row)]
            grids.append(Grid(f"{name}, sheet {title}" if len(shown) > 1 else name, "workbook", lines))
    except PasswordError:
        raise EndgrainError(f"{name} has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise EndgrainError(f"{name} is not a workbook that can be read: {error}.") from None
    return grids


def _unpacked_size(data: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())


def _is_open_document(data: bytes) -> bool:
    """The library knows no merged cells in these. The format puts this name first."""
    return data[30:38] == b"mimetype"


def _spread(merged: list[list[str]], column: int) -> None:
    for row in merged[1:]:
        if merged[0][column] and any(row):
            row[column] = Merged(merged[0][column])


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Number(f"{value:.{EXACT_DIGITS}g}")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(getattr(value, "value", value)).strip(PADDING)  # an error has its text as its `value`

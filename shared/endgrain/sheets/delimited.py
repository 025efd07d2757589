"""The rows of text with commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator

from endgrain.basics.errors import EndgrainError
from endgrain.sheets.cells import Line

SEPARATORS = ",;\t|"
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1257", "cp932", "cp949", "gb18030"),
)
"""What spreadsheets save text in."""
MOST_LINES = 1_100_000
"""A spreadsheet may save all its empty rows too."""
LONGEST_ROW = 1_000_000


def encoding_of(data: bytes, name: str) -> str:
    import chardet

    if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
        raise EndgrainError(f"{name} has over {MOST_LINES:,} lines. Split it.")
    found = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS, no_match_encoding=None)
    if found["encoding"] is None:
        raise EndgrainError(f"{name} is no workbook, and no plain text: it may hold control characters.")
    return found["encoding"]


def lines_of(data: bytes, encoding: str, separator: str) -> Iterator[Line]:
    """Raises `csv.Error` or `UnicodeDecodeError`.

    A stray quotation mark, such as a ditto mark, would make one cell of the rows after it. The library's
    strict mode finds only some of those, and refuses harmless ones.
    """
    text, room, has_ended = io.TextIOWrapper(io.BytesIO(data), encoding, newline=""), LONGEST_ROW, False
    between_dittos = re.compile(rf" *(?:[\r\n]|\{separator}[^\r\n]*[\r\n]).*\{separator} *", re.DOTALL)

    def next_line() -> str:
        nonlocal room, has_ended
        has_ended = not (line := text.readline(room))
        if not (room := room - len(line)):
            raise csv.Error(f"a row has over {LONGEST_ROW:,} characters")
        return line

    reader = csv.reader(iter(next_line, ""), delimiter=separator, skipinitialspace=True)
    first = 1
    for cells in reader:
        if reader.line_num > first and (has_ended or any(map(between_dittos.fullmatch, cells))):
            raise csv.Error(f"a cell runs on from line {first} to line {reader.line_num}")
        room, first = LONGEST_ROW, reader.line_num + 1
        yield reader.line_num, cells

"""CSV files and workbooks that a spreadsheet opens with their text as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import IO

ACTIVE = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
"""Where a formula could start. A spreadsheet set to another separator starts cells inside ours."""


def write_csv(out: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.TextIOWrapper(out, "utf-8-sig", newline="")  # Excel needs the mark to read it as UTF-8
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(
        [ACTIVE.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    text.detach()


def write_workbook(
    out: IO[bytes], title: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        sheet = book.add_worksheet(title)
        sheet.write_row(0, 0, list(map(str, header)), book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows, start=1):
            for place, cell in enumerate(row):
                if isinstance(cell, str):  # `write` would make a formula or a link of some text
                    sheet.write_string(number, place, cell)
                elif cell is not None:
                    sheet.write_number(number, place, cell)
        sheet.autofit()

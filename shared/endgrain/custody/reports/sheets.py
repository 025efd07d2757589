"""Reports as CSV files and workbooks."""

from collections.abc import Iterable, Sequence
from typing import IO

from endgrain.custody.common.words import SheetFormat
from endgrain.custody.formats.spreadsheet import write_csv, write_workbook
from endgrain.custody.reports.allowances import Allowance
from endgrain.custody.reports.totals import Totals


def write_totals(out: IO[bytes], form: SheetFormat, totals: Totals) -> None:
    _write(out, form, f"By {totals.by}", totals.header, totals.cells())


def write_allowances(out: IO[bytes], form: SheetFormat, allowances: Sequence[Allowance]) -> None:
    rows = ([*(each.model_dump() | {"exceeds": " ".join(each.exceeds)}).values()] for each in allowances)
    _write(out, form, "Allowances", tuple(Allowance.model_fields), rows)


def _write(
    out: IO[bytes], form: SheetFormat, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    if form is SheetFormat.XLSX:
        write_workbook(out, title, header, rows)
    else:
        write_csv(out, header, rows)

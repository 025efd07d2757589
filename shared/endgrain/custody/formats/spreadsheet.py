"""CSV that a spreadsheet opens with its text as text."""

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

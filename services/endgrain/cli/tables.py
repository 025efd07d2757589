"""Tables that show a user's text as it is."""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text

from endgrain.basics.domain import PhotoStatus
from endgrain.basics.text import printable
from endgrain.cli.output import console, say
from endgrain.custody.common.words import OriginGrade

STYLES: dict[str, str] = {
    OriginGrade.PROVEN: "bold green",
    OriginGrade.ATTESTED: "green",
    "review": "yellow",
    "in review": "yellow",
    "waiting": "yellow",
    "withdrawn": "yellow",
    PhotoStatus.REJECTED: "red",
    PhotoStatus.FAILED: "red",
    "silent": "red",
    "faulty": "red",
}
GAP, INDENT = "  ", "    "
NARROWEST_PROSE = 28
"""A last column of sentences is wrapped if it gets so many characters."""


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], if_empty: str | None = None
) -> None:
    """No word is cut or folded, so any can be copied. A column that does not fit goes under its row."""
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    if not cells:
        if if_empty:
            say(if_empty)
        return
    widths = _widths([[header] for header in headers], cells)
    if _span(widths) > console.width:
        widths = _widths([header.split() for header in headers], cells)
    beside = _fitting(widths, {place for row in cells for place in widths if " " in row[place]})
    console.print("\n".join([*_beside(headers, beside), "-" * _span(beside)]), style="bold", soft_wrap=True)
    for row in cells:
        lines = _beside(row, beside)
        for place in (place for place in widths if place not in beside and row[place]):
            lines += [
                INDENT + line
                for line in _wrapped(f"{headers[place]}: {row[place]}", console.width - len(INDENT))
            ]
        text = Text("\n".join(lines))
        for cell in STYLES.keys() & set(row):
            text.highlight_regex(rf"(?m)(?:^|(?<={GAP})){cell}(?={GAP}|$)", STYLES[cell])
        console.print(text, soft_wrap=True)
    console.print()


def _widths(header_lines: Sequence[Sequence[str]], cells: Sequence[Sequence[str]]) -> dict[int, int]:
    """By place, for the columns that are not empty."""
    return {
        place: max(map(cell_len, (*header_lines[place], *column)))
        for place, column in enumerate(zip(*cells, strict=True))
        if any(column)
    }


def _fitting(widths: dict[int, int], prose: Collection[int]) -> dict[int, int]:
    """The columns that stand side by side, with their widths. The first always does."""
    beside = dict(widths)
    while len(beside) > 1 and (excess := _span(beside) - console.width) > 0:
        if (last := max(beside)) in prose and beside[last] - excess >= NARROWEST_PROSE:
            beside[last] -= excess
        else:
            del beside[max(list(beside)[1:], key=beside.__getitem__)]
    return beside


def _span(widths: dict[int, int]) -> int:
    return sum(widths.values()) + len(GAP) * (len(widths) - 1)


def _beside(row: Sequence[str], widths: dict[int, int]) -> list[str]:
    columns = (_wrapped(row[place], width) for place, width in widths.items())
    return [
        GAP.join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths.values(), strict=True)
        ).rstrip()
        for line in zip_longest(*columns, fillvalue="")
    ]


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, max(width, 1), break_long_words=False, break_on_hyphens=False)


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

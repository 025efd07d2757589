"""Tables that show a user's text as it is."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from endgrain.cli.output import console, say
from endgrain.domain import PhotoStatus, Verdict
from endgrain.text import printable

STYLES: dict[str, str] = {
    Verdict.MATCH: "green",
    Verdict.REVIEW: "yellow",
    Verdict.UNUSABLE: "dim",
    PhotoStatus.REJECTED: "red",
    PhotoStatus.FAILED: "red",
    "silent": "red",
    "faulty": "red",
}


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], if_empty: str | None = None
) -> None:
    table = Table(*map(_column, headers), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        cells = ("" if cell is None else str(cell) for cell in row)
        table.add_row(*(Text(printable(cell), style=STYLES.get(cell, "")) for cell in cells))
    if table.rows:
        console.print(table)
    elif if_empty:
        say(if_empty)


def _column(header: str) -> Column:
    """Text folds and is never cut, and a log id or a day stays on one line so that it can be copied."""
    whole = header in ("Log", "Last seen", "Date")
    return Column(header, overflow="fold", no_wrap=whole, justify="right" if header == "Score" else "left")


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

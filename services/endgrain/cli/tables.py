"""Tables that show a user's text as it is."""

from rich import box
from rich.table import Column, Table
from rich.text import Text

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


def new_table(*headers: str) -> Table:
    """Text folds and is never cut, and a log id stays on one line so that it can be copied."""
    columns = (
        Column(
            header, overflow="fold", no_wrap=header == "Log", justify="right" if header == "Score" else "left"
        )
        for header in headers
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def add_row(table: Table, *cells: str) -> None:
    table.add_row(*(Text(printable(cell), style=STYLES.get(cell, "")) for cell in cells))


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

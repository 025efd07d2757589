"""How much one file of sheets may hold. Empty rows, and empty cells at the end of a row, are nearly free."""

from endgrain.basics.errors import EndgrainError

MOST_ROWS = 200_000
MOST_CELLS = 2_000_000
MOST_WITH_BLANKS = 100_000_000
"""Cells, with the blank ones. A space in a row's last column makes 16,000 of them, which take time."""
MOST_CHARACTERS = 40_000_000
MOST_COLUMNS = 500
"""Of cells with text in one row, and of headings in one table."""
MOST_SHEETS = 500
LAST_COLUMN = 16_384
"""Where spreadsheets end."""


def refuse_over(count: int, most: int, what: str, place: str) -> None:
    if count > most:
        raise EndgrainError(f"{place} has over {most:,} {what}. Split it.")

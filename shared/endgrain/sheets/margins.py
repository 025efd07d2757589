"""What stands around a table's rows: facts above them, and totals and signatures below."""

import re
from collections.abc import Iterator, Sequence

from endgrain.sheets.headings import Layout

LONGEST_LABEL = 500
_TOTAL = r"(?:grand |sub-? ?)?(?:totals?|totalt|sum|summa|delsumma|summe|gesamt|yhteensä|i alt|antal|count)"
_COUNTED = (
    r"(?:of |no\.? of |number of )?(?:logs?|volume|pieces|pcs|rows|load|area|volym|antal|stockar|m[3³]\w*)"
)
TOTAL = re.compile(rf"{_TOTAL}(?: {_COUNTED})*(?: ?\(.*\))? ?(?:[:=].*)?", re.IGNORECASE)
SUBTOTAL = re.compile(rf"{_TOTAL}(?: for| of)? (.+?):?|(.+) {_TOTAL}:?", re.IGNORECASE)
SIGN_OFF = re.compile(
    r"```\w*|page \d+.*|(?:\w+'?s? )?(?:signatures?|signatur|underskrift|unterschrift)\b.*"
    r"|(?:signed|driver|chaufför|comments?|remarks?|notes?|(?:number|no\.?) of logs"
    r"|(?:received|checked|approved|signed|prepared|printed|exported|created|generated)(?: by| on| at)?)"
    r"\s*(?::.*|_+)?",
    re.IGNORECASE,
)


def facts_in(cells: Sequence[str], layout: Layout) -> Iterator[tuple[str, str, str]]:
    """Column, label and value, from `Supplier, Tall & Co`, `Supplier: Tall & Co` or `Delivery note D-1`."""

    def shared(label: str) -> str | None:
        meaning = layout.meaning(label)
        return meaning.column if meaning and layout.columns[meaning.column].is_shared else None

    filled = [cell for cell in cells if cell]
    for cell, following in zip(filled, [*filled[1:], ""], strict=True):
        if len(cell) > LONGEST_LABEL:
            continue
        if column := shared(cell):
            if following and not following.endswith(":") and not layout.meaning(following.split(":")[0]):
                yield column, cell.removesuffix(":"), following
        elif (found := re.fullmatch(r"([^:]+):\s*(.+)", cell, re.DOTALL)) and (column := shared(found[1])):
            yield column, found[1], found[2]
        elif len(filled) == 1 and (found := re.fullmatch(r"(.+?)\s+#?(\S*\d\S*)", cell)):
            yield from ((key, found[1], found[2]) for key in layout.required if key == shared(found[1]))


def is_label(cell: str) -> bool:
    """It names what follows it, as a footer does."""
    return cell.endswith(":") or bool(TOTAL.fullmatch(cell) or SIGN_OFF.fullmatch(cell))


def subtotal_of(cell: str) -> str | None:
    """The name in `D-1 Total`, which is a total only if the rows above have that name."""
    found = SUBTOTAL.fullmatch(cell)
    return found and (found[1] or found[2])

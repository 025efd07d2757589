"""What a person says about a file, and what reading it found besides its records."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from endgrain.basics.dates import DateOrder
from endgrain.basics.errors import EndgrainError

MOST_NOTES = 100
MOST_UNREAD_HEADINGS = 1000


@dataclass(frozen=True)
class Options:
    site: str | None = None
    """The site of a plot or a harvester file, and of the rows that give none."""
    supplier: str | None = None
    """Whose file it is, for the records that do not say."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column that a heading means. An empty one is not read."""
    date_order: DateOrder | None = None
    factor: float | None = None
    """The solid cubic metres in one unit of the file's stacked measure, weight or the like."""


NO_OPTIONS = Options()


def columns_from(pairs: Iterable[str]) -> dict[str, str]:
    """From texts of the form `HEADING=COLUMN`."""
    columns = {}
    for pair in pairs:
        heading, equals, column = pair.rpartition("=")
        if not equals:
            raise EndgrainError(f"{pair!r} does not say what a heading means. Write it as Etikett=tag.")
        columns[heading.strip()] = column.strip()
    return columns


class Heading(BaseModel):
    heading: str
    column: str | None
    """Null if it is not read."""
    unit: str | None = None
    example: str | None = None


@dataclass
class Reading:
    form: str = ""
    """Such as `workbook`, or `Shapefile in SWEREF99 TM`."""
    headings: dict[str, Heading] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was left out or taken otherwise than it stands."""
    converted: str | None = None
    """The one measure that the options' factor is used for."""

    def saw(self, heading: Heading) -> None:
        if heading.column or len(self.headings) < MOST_UNREAD_HEADINGS:
            self.headings.setdefault(heading.heading, heading)

    def note(self, text: str) -> None:
        if len(self.notes) < MOST_NOTES and text not in self.notes:
            self.notes.append(text)
        elif len(self.notes) == MOST_NOTES:
            self.notes.append("Further notes are not shown.")

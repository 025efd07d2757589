"""Totals of logs and volume, split by the grade of their origin."""

from collections.abc import Iterator

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from endgrain.basics.text import folded
from endgrain.custody.common.words import Bark, Grouping, OriginGrade, VolumeSource
from endgrain.custody.reports.selecting import wood_in
from endgrain.custody.reports.wood import Scope, Wood

COLUMNS = (
    *("origin_grade", "logs", "volume_m3", "measured_m3", "declared_m3", "logs_without_volume"),
    *("shared_m3", "over_bark_m3"),
)
UNSEEN = "unseen"
BY_ANY_SPELLING = (Grouping.SUPPLIER, Grouping.SPECIES)
"""Free text, in which letter case and stray spaces do not count."""


class Amount(BaseModel):
    logs: int = 0
    volume_m3: float = Field(0, description="Under bark, measured and declared together")
    measured_m3: float = 0
    declared_m3: float = 0
    logs_without_volume: int = 0
    shared_m3: float = Field(
        0, description="The part of `declared_m3` that was shared out among untagged logs"
    )
    over_bark_m3: float = Field(
        0, description="Of the wood that has only a volume over bark. It is in no other sum"
    )

    def add(self, wood: Wood) -> None:
        self.logs += wood.logs
        if wood.volume_m3 is None or wood.source is None:
            self.logs_without_volume += wood.logs
            return
        fields = ["volume_m3", "measured_m3" if wood.source.is_measured else "declared_m3"]
        fields += ["shared_m3"] * (wood.source is VolumeSource.SHARE)
        for name in ["over_bark_m3"] if wood.bark is Bark.OVER else fields:
            setattr(self, name, round(getattr(self, name) + wood.volume_m3, 6))


class Split(BaseModel):
    received: Amount = Field(default_factory=Amount)
    grades: dict[OriginGrade, Amount] = Field(
        default_factory=lambda: {grade: Amount() for grade in OriginGrade}, description="Of what was received"
    )
    unseen: Amount = Field(
        default_factory=Amount, description="Declared, and shown by no photo of its delivery"
    )

    def add(self, wood: Wood) -> None:
        for amount in (self.received, self.grades[wood.grade]) if wood.is_received else (self.unseen,):
            amount.add(wood)


class Total(Split):
    name: str | None = Field(description="Null for the wood of which this is not known")
    scientific_name: str | None = None


class Totals(BaseModel):
    by: Grouping
    rows: list[Total]
    total: Split

    @property
    def header(self) -> tuple[str, ...]:
        return (self.by, *(["scientific_name"] if self.by is Grouping.SPECIES else []), *COLUMNS)

    def cells(self) -> Iterator[list[object]]:
        """A row for each grade of each name, so that any column can be summed."""
        for row in self.rows:
            names = [row.name, row.scientific_name] if self.by is Grouping.SPECIES else [row.name]
            for grade, amount in (*row.grades.items(), (UNSEEN, row.unseen)):
                if amount.logs or amount.volume_m3 or amount.over_bark_m3:
                    yield [*names, str(grade), *(getattr(amount, column) for column in COLUMNS[1:])]


def totals(connection: Connection, by: Grouping, scope: Scope) -> Totals:
    rows: dict[str | None, Total] = {}
    total = Split()
    for wood in wood_in(connection, scope):
        name, scientific = _name(wood, by), wood.scientific_name if by is Grouping.SPECIES else None
        if (key := scientific or (name and folded(name) if by in BY_ANY_SPELLING else name)) not in rows:
            rows[key] = Total(name=name, scientific_name=scientific)
        rows[key].add(wood)
        total.add(wood)
    return Totals(
        by=by, rows=sorted(rows.values(), key=lambda row: (row.name is None, row.name)), total=total
    )


def _name(wood: Wood, by: Grouping) -> str | None:
    if by in (Grouping.DELIVERY, Grouping.SUPPLIER, Grouping.SITE, Grouping.SPECIES):
        name: str | None = getattr(wood, by)
        return name
    if wood.day is None:
        return None
    if by is Grouping.QUARTER:
        return f"{wood.day.year}-Q{(wood.day.month + 2) // 3}"
    layouts = {
        Grouping.DAY: "%Y-%m-%d",
        Grouping.WEEK: "%G-W%V",
        Grouping.MONTH: "%Y-%m",
        Grouping.YEAR: "%Y",
    }
    return wood.day.strftime(layouts[by])

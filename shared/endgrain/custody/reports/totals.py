"""Totals of logs and volume, split by the grade of their origin."""

from collections.abc import Iterator

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from endgrain.custody.common.words import Grouping, OriginGrade, VolumeBasis
from endgrain.custody.reports.wood import Scope, Wood, wood_in

COLUMNS = ("origin_grade", "logs", "volume_m3", "measured_m3", "declared_m3", "logs_without_volume")
UNSEEN = "unseen"


class Amount(BaseModel):
    logs: int = 0
    volume_m3: float = Field(0, description="Measured and declared together")
    measured_m3: float = 0
    declared_m3: float = 0
    logs_without_volume: int = 0

    def add(self, wood: Wood) -> None:
        self.logs += wood.line is not None
        if wood.volume_m3 is None:
            self.logs_without_volume += wood.line is not None
            return
        field = "measured_m3" if wood.volume_basis is VolumeBasis.MEASURED else "declared_m3"
        for name in (field, "volume_m3"):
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
                if amount.logs or amount.volume_m3:
                    yield [*names, str(grade), *(getattr(amount, column) for column in COLUMNS[1:])]


def totals(connection: Connection, by: Grouping, scope: Scope) -> Totals:
    rows: dict[str | None, Total] = {}
    total = Split()
    for wood in wood_in(connection, scope):
        name, scientific = _name(wood, by), wood.scientific_name if by is Grouping.SPECIES else None
        if (key := scientific or name) not in rows:
            rows[key] = Total(name=name, scientific_name=scientific)
        rows[key].add(wood)
        total.add(wood)
    return Totals(
        by=by, rows=sorted(rows.values(), key=lambda row: (row.name is None, row.name)), total=total
    )


def _name(wood: Wood, by: Grouping) -> str | None:
    if by is Grouping.DELIVERY:
        return wood.delivery.name if wood.delivery else None
    if by in (Grouping.SUPPLIER, Grouping.SITE, Grouping.SPECIES):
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

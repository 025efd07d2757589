"""Reading the signed versions and their stored files."""

from datetime import UTC, datetime

from pydantic import BaseModel
from sqlalchemy import Connection, select

from endgrain.custody.closing.ledger import Ledger
from endgrain.custody.common.problems import NotFound
from endgrain.custody.proof.dossier.label import Version
from endgrain.db.closing_tables import closing_files, closings
from endgrain.db.database import AnyRow

CLOSE, REOPEN = "close", "reopen"
PDF, DATA, WOOD, PLOTS = "statement.pdf", "statement.json", "wood.json", "plots.geojson"


class Reopening(BaseModel):
    version: int
    who: str
    why: str
    at: datetime


class Past(BaseModel):
    """Of one period, oldest first."""

    versions: list[Version]
    reopenings: list[Reopening]

    @property
    def steps(self) -> int:
        return len(self.versions) + len(self.reopenings)

    @property
    def latest(self) -> Version | None:
        return self.versions[-1] if self.versions else None


def past_of(connection: Connection, period_key: str) -> Past:
    rows = connection.execute(
        select(closings).where(closings.c.period == period_key).order_by(closings.c.step)
    ).all()
    signed = [row for row in rows if row.action == CLOSE]

    def state(row: AnyRow) -> str:
        return "closed" if row is rows[-1] else "reopened" if row is signed[-1] else "replaced"

    return Past(
        versions=[
            Version(
                **{
                    name: getattr(row, name)
                    for name in ("id", "kind", "name", "version", "why", "fingerprint")
                },
                signed_by=row.who,
                signed_at=row.made_at.astimezone(UTC),
                state=state(row),
            )
            for row in signed
        ],
        reopenings=[
            Reopening(version=row.version, who=row.who, why=row.why, at=row.made_at.astimezone(UTC))
            for row in rows
            if row.action == REOPEN
        ],
    )


def period_key_of(connection: Connection, number: int) -> str:
    key = connection.scalar(
        select(closings.c.period).where(closings.c.id == number, closings.c.action == CLOSE)
    )
    if key is None:
        raise NotFound(f"There is no signed statement {number}.")
    return str(key)


def stored(connection: Connection, number: int, path: str) -> bytes:
    this = (closing_files.c.closing_id == number) & (closing_files.c.path == path)
    if (data := connection.scalar(select(closing_files.c.data).where(this))) is None:
        raise NotFound(f"Signed statement {number} has no {path}.")
    return bytes(data)


def signed_ledger(connection: Connection, number: int) -> Ledger:
    return Ledger.model_validate_json(stored(connection, number, WOOD))


def version_numbered(connection: Connection, number: int) -> Version:
    return next(
        each for each in past_of(connection, period_key_of(connection, number)).versions if each.id == number
    )

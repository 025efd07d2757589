"""What a manager sees before signing. The signed statement is this, with a name and a time."""

import datetime
import hashlib
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from endgrain.custody.closing.figures import Figures, figures_of
from endgrain.custody.closing.later_facts import LaterFact, later_facts, with_todays_names
from endgrain.custody.closing.ledger import Reading, in_english, read
from endgrain.custody.closing.matters import Matter
from endgrain.custody.closing.open_matters import open_matters
from endgrain.custody.closing.periods import Period
from endgrain.custody.closing.versions import Past, Reopening, past_of, signed_ledger
from endgrain.custody.proof.dossier.contents import withhold_rivals
from endgrain.custody.proof.dossier.label import Version


class Preview(BaseModel):
    """Closed versions store this, so a field is never removed or renamed, and a new one has a default."""

    kind: Literal["month", "delivery"]
    name: str
    since: datetime.date | None
    until: datetime.date | None
    is_early: bool = Field(description="The month has not ended")
    version: int
    replaces: Version | None
    reopening: Reopening | None = Field(description="Of the version that it replaces")
    differences: list[LaterFact] = Field(description="From the version that it replaces")
    figures: Figures
    open: list[Matter]
    digest: str = Field("", description="Of all this, and of each log's row. Send it back to sign")


class Signed(Preview):
    signed_by: str
    signed_at: datetime.datetime
    why: str | None
    signer: str = Field(description="The installation's public key")
    history_head: str
    software: str


def preview_of(connection: Connection, period: Period) -> Preview:
    return prepared(connection, period)[0]


def prepared(connection: Connection, period: Period) -> tuple[Preview, Reading, Past]:
    withhold_rivals(connection)
    with in_english():
        reading, past = read(connection, period.scope), past_of(connection, period.key)
        matters = open_matters(connection, reading)
    last, differences = past.latest, []
    if last:
        signed = with_todays_names(connection, signed_ledger(connection, last.id), last.signed_at)
        differences = later_facts(signed, reading.ledger)
    preview = Preview(
        kind=period.kind,
        name=period.name,
        since=period.scope.since,
        until=period.scope.until,
        is_early=period.is_running,
        version=len(past.versions) + 1,
        replaces=last,
        reopening=past.reopenings[-1] if last and last.state == "reopened" else None,
        differences=differences,
        figures=figures_of(reading),
        open=matters,
    )
    # Sorted, since the order in which rows are read is no fact.
    rows = sorted(row.model_dump_json() for row in reading.ledger.wood)
    preview.digest = hashlib.sha256("\n".join([preview.model_dump_json(), *rows]).encode()).hexdigest()
    return preview, reading, past

"""A period's wood, deliveries and sites as plain rows, which later facts are held against.

Closed versions store these, so a field is never removed or renamed, and a new one has a default.
"""

import datetime
import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from endgrain.basics.text import CATALOGUE, ENGLISH
from endgrain.custody.answers.papers import site_named
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.reports.statement import Statement, statement
from endgrain.custody.reports.totals import UNSEEN
from endgrain.custody.reports.wood import Scope, Wood, wood_in
from endgrain.db.custody_tables import deliveries

LOGS_AT_ONCE = 500


class Row(BaseModel):
    """A log, or wood that is declared without tags."""

    delivery: str | None
    log: str | None
    declared: str | None
    grade: str = Field(description="Of its origin, or `unseen` if it is only declared")
    volume_m3: float | None
    bark: str | None
    volume_source: str | None
    species: str | None
    claims: list[str]
    site: str | None
    flags: list[str]


class Load(BaseModel):
    id: int
    name: str
    day: datetime.date | None
    supplier: str | None
    state: str
    certificate: str | None
    eudr_references: list[str]
    verification_numbers: dict[str, str]
    declaration_identifiers: list[str]


class Ground(BaseModel):
    name: str
    supplier: str | None
    country: str | None
    permit: str | None
    eudr_reference: str | None
    plot: str | None = Field(description="A digest of it. plots.geojson has the plot")
    is_approved: bool


class Ledger(BaseModel):
    deliveries: list[Load] = []
    sites: list[Ground] = []
    wood: list[Row] = []

    def of_delivery(self, name: str) -> "Ledger":
        wood = [row for row in self.wood if row.delivery == name]
        sites = {row.site for row in wood}
        return Ledger(
            deliveries=[load for load in self.deliveries if load.name == name],
            sites=[site for site in self.sites if site.name in sites],
            wood=wood,
        )


@dataclass(frozen=True)
class Reading:
    statement: Statement
    wood: list[Wood]
    ledger: Ledger


@contextmanager
def in_english() -> Iterator[None]:
    """What is stored or digested must not depend on the reader's language."""
    before = CATALOGUE.set(ENGLISH)
    try:
        yield
    finally:
        CATALOGUE.reset(before)


def read(connection: Connection, scope: Scope) -> Reading:
    made, wood = statement(connection, scope), list(wood_in(connection, scope))
    flags = {
        card.log: sorted({str(flag.kind) for flag in card.open_flags})
        for cards in cards_in_turn(connection, [each.log for each in wood if each.log and each.is_received])
        for card in cards
    }
    ledger = Ledger(
        deliveries=_loads(connection, made, wood),
        sites=[_ground(connection, source.site) for source in made.sites],
        wood=[_row(each, flags.get(each.log or "", []) if each.is_received else []) for each in wood],
    )
    return Reading(made, wood, ledger)


def cards_in_turn(connection: Connection, logs: Sequence[str]) -> Iterator[list[LogCard]]:
    logs = sorted(set(logs))
    for start in range(0, len(logs), LOGS_AT_ONCE):
        cards = cards_of(connection, logs[start : start + LOGS_AT_ONCE])
        yield [cards[log] for log in sorted(cards)]


def _row(wood: Wood, flags: list[str]) -> Row:
    has_volume = wood.volume_m3 is not None
    return Row(
        delivery=wood.delivery,
        log=wood.log,
        declared=wood.declared,
        grade=str(wood.grade) if wood.is_received else UNSEEN,
        volume_m3=None if wood.volume_m3 is None else round(wood.volume_m3, 6),
        bark=wood.bark if has_volume else None,
        volume_source=wood.source if has_volume else None,
        species=wood.scientific_name or wood.species,
        claims=sorted(wood.claims),
        site=wood.site,
        flags=flags,
    )


def _loads(connection: Connection, made: Statement, wood: Sequence[Wood]) -> list[Load]:
    days = {each.delivery: each.day for each in wood}
    named = one_of(deliveries.c.name, [note.name for note in made.deliveries])
    records = {row.name: row for row in connection.execute(select(deliveries.c["id", "name"]).where(named))}
    return [
        Load(
            id=records[note.name].id,
            name=note.name,
            day=days.get(note.name, note.date),
            supplier=note.supplier,
            state=note.state,
            certificate=note.certificate,
            eudr_references=note.eudr_references or [],
            verification_numbers=note.verification_numbers or {},
            declaration_identifiers=note.declaration_identifiers or [],
        )
        for note in made.deliveries
    ]


def _ground(connection: Connection, name: str) -> Ground:
    site = site_named(connection, name)
    outline = json.dumps(site.plot, sort_keys=True).encode()
    return Ground(
        **site.model_dump(include={"name", "supplier", "country", "permit", "eudr_reference"}),
        plot=hashlib.sha256(outline).hexdigest()[:12] if site.plot else None,
        is_approved=not site.awaits_approval,
    )

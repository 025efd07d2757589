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
from sqlalchemy import Connection, func, select

from endgrain.basics.domain import AFTER_FOREST
from endgrain.basics.text import CATALOGUE, ENGLISH
from endgrain.custody.answers.papers import site_named
from endgrain.custody.common.months import month_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.reports.selecting import wood_in
from endgrain.custody.reports.statement import DeliveryNote, Statement, statement
from endgrain.custody.reports.totals import UNSEEN
from endgrain.custody.reports.wood import Scope, Wood
from endgrain.db.tables import decisions, faces, photos

REPEAT = "repeat"


class Row(BaseModel):
    """A log, or wood that is declared without tags."""

    delivery: str | None
    log: str | None
    declared: str | None
    face: int | None = Field(
        description="That showed it at the receipt. A log's id can change, and this cannot"
    )
    logs: int = Field(description="How many it counts as. A log's further shares count as none")
    grade: str = Field(
        description="Of its origin; `unseen` if it is only declared; `repeat` if it came before"
    )
    volume_m3: float | None
    bark: str | None
    volume_source: str | None
    species: str | None
    claims: list[str]
    site: str | None
    certificates: list[str]
    hs_heading: str | None
    flags: list[str]
    is_sold_on: bool = Field(description="It then counts in its delivery, and not in a month")


class Load(BaseModel):
    id: int
    name: str
    state: str
    day: datetime.date | None = None
    supplier: str | None = None
    certificate: str | None = None
    eudr_references: list[str] = []
    verification_numbers: dict[str, str] = {}
    declaration_identifiers: list[str] = []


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

    def in_month(self, month: str) -> "Ledger":
        """Of one delivery's: the part that this month's would hold."""
        wood = [row for row in self.wood if not row.is_sold_on]
        counts = (wood or not self.wood) and any(
            load.day and month_of(load.day) == month for load in self.deliveries
        )
        return Ledger(deliveries=self.deliveries, sites=self.sites, wood=wood) if counts else Ledger()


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
    received = _received_faces(connection, wood)
    ledger = Ledger(
        deliveries=[_load(note) for note in made.deliveries],
        sites=[_ground(connection, source.site) for source in made.sites],
        wood=[_row(each, received.get((each.log, each.delivery))) for each in wood],
    )
    return Reading(made, wood, ledger)


def _received_faces(connection: Connection, wood: Sequence[Wood]) -> dict[tuple[str | None, str | None], int]:
    """The first, by log and delivery."""
    query = (
        select(decisions.c.log, photos.c.delivery, func.min(faces.c.id))
        .select_from(decided_faces.join(photos, photos.c.id == faces.c.photo_id))
        .where(one_of(decisions.c.log, [each.log for each in wood]), photos.c.stage.in_(AFTER_FOREST))
        .group_by(decisions.c.log, photos.c.delivery)
    )
    return {(log, delivery): face for log, delivery, face in connection.execute(query)}


def _row(wood: Wood, face: int | None) -> Row:
    has_volume = wood.volume_m3 is not None
    return Row(
        **wood.model_dump(
            include={"delivery", "log", "declared", "logs", "site", "hs_heading", "is_sold_on"}
        ),
        face=face,
        grade=REPEAT if wood.is_repeat else wood.grade if wood.is_received else UNSEEN,
        volume_m3=None if wood.volume_m3 is None else round(wood.volume_m3, 6),
        bark=wood.bark if has_volume else None,
        volume_source=wood.source if has_volume else None,
        species=wood.scientific_name or wood.species,
        claims=sorted(wood.claims),
        certificates=sorted(wood.certificates),
        flags=sorted(set(wood.flags)),
    )


def _load(note: DeliveryNote) -> Load:
    given = note.model_dump(include=set(Load.model_fields))
    return Load(**{name: value for name, value in given.items() if value is not None})


def _ground(connection: Connection, name: str) -> Ground:
    site = site_named(connection, name)
    outline = json.dumps(
        site.model_dump(mode="json", include={"plot", "area_ha", "parcels"}), sort_keys=True
    ).encode()
    return Ground(
        **site.model_dump(include={"name", "supplier", "country", "permit", "eudr_reference"}),
        plot=hashlib.sha256(outline).hexdigest()[:12] if site.plot else None,
        is_approved=not site.awaits_approval,
    )

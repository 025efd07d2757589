"""What is closed, and whether today's figures still are those that were signed."""

import datetime
from collections.abc import Collection

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, exists, select

from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.closing.later_facts import LaterFact, later_facts, with_todays_names
from endgrain.custody.closing.ledger import Ledger, read
from endgrain.custody.closing.periods import Asked, Period
from endgrain.custody.closing.preview import Signed
from endgrain.custody.closing.versions import DATA, Past, past_of, period_key_of, signed_ledger, stored
from endgrain.custody.common.months import month_of
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.sql import newest_first, one_of
from endgrain.custody.proof.dossier.label import Version
from endgrain.custody.reports.wood import Scope
from endgrain.db.closing_tables import IS_IN_FORCE, IS_LATEST, closings
from endgrain.db.custody_tables import deliveries


class Closed(Version):
    name_today: str | None = Field(description="Null if the delivery has been merged into another or removed")
    later_facts: int = Field(description="How many differences there are between it and today's figures")

    @property
    def sentence(self) -> str:
        start = f"{self.kind.capitalize()} {self.name_today} is closed, as {self}."
        if not self.later_facts:
            return f"{start} Today's figures agree with it."
        return f"{start} Today's figures differ from it. `endgrain closing show` lists the later facts."


class Closing(BaseModel):
    version: Closed
    statement: Signed = Field(description="As it was signed")
    later: list[LaterFact]
    past: Past


def closing_numbered(connection: Connection, number: int) -> Closing:
    key = period_key_of(connection, number)
    past = past_of(connection, key)
    version, later = _held_against_today(
        connection, key, next(each for each in past.versions if each.id == number)
    )
    statement = Signed.model_validate_json(stored(connection, number, DATA))
    return Closing(version=version, statement=statement, later=later, past=past)


def version_of(connection: Connection, asked: Asked, version: int | None = None) -> Version:
    """Left out, it is the latest."""
    period = asked.period(connection)
    versions = past_of(connection, period.key).versions
    if not versions:
        raise NotFound(f"{period.name} has never been closed.")
    if version and version > len(versions):
        raise NotFound(f"{period.name} has no version {version}.")
    return versions[(version or 0) - 1]


def list_closed(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[Closed]:
    """Each period's latest version, the last to be closed or reopened first."""
    query = newest_first(select(*closings.c["id", "period"]).where(IS_LATEST), closings.c.id, after, limit)
    rows = connection.execute(query).all()
    return page_of(rows, limit, lambda row: row.id, lambda row: _latest(connection, row.period))


def closed_in(connection: Connection, scope: Scope) -> list[Closed]:
    """For live figures: the closings that hold its delivery, or else the closed months in its days."""
    if scope.delivery:
        if not _any_in_force(connection):
            return []
        name = delivery_named(connection, scope.delivery).name
        return closed_deliveries(connection, [name]).get(name, [])
    first, last = month_of(scope.since or datetime.date.min), month_of(scope.until or datetime.date.max)
    is_inside = (closings.c.kind == "month") & closings.c.period.between(first, last)
    return [_latest(connection, key) for key in _in_force(connection, is_inside)]


def closed_deliveries(connection: Connection, names: Collection[str]) -> dict[str, list[Closed]]:
    """By name. Only that delivery's later facts count. One that is new in a closed month has some."""
    if not _any_in_force(connection):
        return {}
    found: dict[str, list[Closed]] = {}
    ledgers: dict[int, Ledger] = {}
    for number, name in connection.execute(
        select(*deliveries.c["id", "name"]).where(one_of(deliveries.c.name, names))
    ):
        live = read(connection, Scope(delivery=name)).ledger.of_delivery(name)
        months = {month_of(load.day) for load in live.deliveries if load.day}
        holds = closings.c.delivery_ids.contains([number]) | one_of(closings.c.period, {str(number), *months})
        for key in _in_force(connection, holds):
            version = past_of(connection, key).versions[-1]
            if version.id not in ledgers:
                ledgers[version.id] = _signed(connection, version)
            is_month = version.kind == "month"
            today = live.in_month(key) if is_month else live
            count = len(later_facts(ledgers[version.id].of_delivery(name), today))
            if count or today.deliveries:
                closed = Closed(**dict(version), name_today=key if is_month else name, later_facts=count)
                found.setdefault(name, []).append(closed)
    return found


def _any_in_force(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(IS_IN_FORCE))))


def _in_force(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    query = select(closings.c.period).where(IS_IN_FORCE, which).order_by(closings.c.kind, closings.c.period)
    return list(connection.scalars(query))


def _latest(connection: Connection, key: str) -> Closed:
    return _held_against_today(connection, key, past_of(connection, key).versions[-1])[0]


def _signed(connection: Connection, version: Version) -> Ledger:
    return with_todays_names(connection, signed_ledger(connection, version.id), version.signed_at)


def _held_against_today(connection: Connection, key: str, version: Version) -> tuple[Closed, list[LaterFact]]:
    name: str | None = key
    if version.kind == "delivery":
        name = connection.scalar(select(deliveries.c.name).where(deliveries.c.id == int(key)))
    live = read(connection, Period(version.kind, name, key).scope).ledger if name else Ledger()
    later = later_facts(_signed(connection, version), live)
    return Closed(**dict(version), name_today=name, later_facts=len(later)), later

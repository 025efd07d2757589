"""The wood in a scope, from the deliveries' accounts. Call these inside `accounting`."""

import datetime
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select, true

from endgrain.basics.text import folded
from endgrain.custody.answers.papers import deliveries_where, delivery_named
from endgrain.custody.answers.reconcile import Summary
from endgrain.custody.answers.search import cards_under, supplier_of
from endgrain.custody.common.paging import pages
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.species import known_species, species_of
from endgrain.custody.common.terms import UNDELIVERED
from endgrain.custody.reports.accounts import AT_ONCE, undelivered_wood
from endgrain.custody.reports.wood import Scope, Wood
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import accounts, deliveries, sites
from endgrain.db.database import among


class Account(NamedTuple):
    papers: Delivery | None
    """None for the logs that came in no delivery."""
    summary: Summary
    day: datetime.date | None
    uncounted_photos: int
    is_empty: bool
    """It has no wood at all, in or out of the scope."""
    wood: list[Wood]


def wood_in(connection: Connection, scope: Scope) -> Iterator[Wood]:
    return (each for account in accounts_in(connection, scope) for each in account.wood)


def accounts_in(connection: Connection, scope: Scope) -> Iterator[Account]:
    """Those of the period and those with no day, each with its wood that is in the scope."""
    scope, species = scope.resolved(connection), known_species(connection)
    suppliers: dict[str | None, str | None] = dict(
        connection.execute(select(sites.c.name, supplier_of(sites))).all()
    )
    for account in _accounts(connection, scope):
        for wood in account.wood:
            wood.supplier = wood.supplier or suppliers.get(wood.site)
            wood.species, wood.scientific_name = (
                species_of(wood.species, species) if wood.species else (None, None)
            )
        yield account._replace(wood=[wood for wood in account.wood if _is_in(scope, wood)])


def is_supplier(scope: Scope, supplier: str | None) -> bool:
    return scope.supplier is None or folded(scope.supplier) == folded(supplier or "")


def _is_in(scope: Scope, wood: Wood) -> bool:
    is_in_period = not (scope.since or scope.until) or (
        wood.day is not None and (scope.since or wood.day) <= wood.day <= (scope.until or wood.day)
    )
    counts = scope.delivery is not None or not wood.is_sold_on
    return counts and is_in_period and scope.site in (None, wood.site) and is_supplier(scope, wood.supplier)


def _accounts(connection: Connection, scope: Scope) -> Iterator[Account]:
    mine = accounts.c.organisation == actor_of(connection).organisation
    which: ColumnElement[bool] = true()
    if scope.delivery:
        which = deliveries.c.id == delivery_named(connection, scope.delivery).id
    elif scope.since or scope.until:
        period = accounts.c.day.between(scope.since or datetime.date.min, scope.until or datetime.date.max)
        dated = select(accounts.c.delivery_id).where(mine, period | accounts.c.day.is_(None))
        which = among(deliveries.c.id, connection.scalars(dated).all())
    for loads in pages(lambda after: deliveries_where(connection, which, after, AT_ONCE)):
        query = select(accounts).where(mine, among(accounts.c.delivery_id, [each.id or 0 for each in loads]))
        stored = {row.delivery_id: row for row in connection.execute(query)}
        for load, row in ((load, stored[load.id]) for load in loads if load.id in stored):
            wood, summary = [Wood(**each) for each in row.wood], Summary(**row.summary)
            yield Account(load, summary, row.day, row.summary["uncounted_photos"], not wood, wood)
    if scope.delivery is None:
        cards = cards_under(connection, [UNDELIVERED])
        yield Account(None, Summary(), None, 0, not cards, undelivered_wood(connection, cards))

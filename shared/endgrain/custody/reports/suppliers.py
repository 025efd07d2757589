"""Suppliers' names, and the way to one supplier's wood that reads no other's account."""

import datetime
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from sqlalchemy import ARRAY, ColumnElement, Connection, any_, cast, func, literal, select
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.basics.domain import HOST
from endgrain.basics.text import folded
from endgrain.custody.answers.search import cards_of, supplier_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import UNDELIVERED, Term
from endgrain.custody.reports.accounts import AT_ONCE, undelivered_wood
from endgrain.custody.reports.wood import Wood
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import (
    accounts,
    deliveries,
    log_terms,
    organisations,
    site_counts,
    sites,
)
from endgrain.db.database import among


class Supplier(NamedTuple):
    name: str
    spellings: list[str]
    sites: dict[str, str]
    """Each with the organisation that owns it."""

    def has(self, named: str | None, site: str | None) -> bool:
        """Wood is the supplier's that its papers name, or else its site's."""
        return named in self.spellings if named else site in self.sites


def supplier_names(connection: Connection) -> list[str]:
    """One spelling of each that the reader may see."""
    return [spellings[0] for _, spellings in sorted(_spellings(connection).items())]


def supplier_named(connection: Connection, name: str) -> Supplier:
    """In any letter case. One that the reader may not see is refused like one that does not exist."""
    if not (spellings := _spellings(connection).get(folded(name))):
        raise NotFound(f"There is no supplier named {name}.")
    own = select(*sites.c["name", "organisation"]).where(one_of(supplier_of(sites), spellings))
    return Supplier(spellings[0], spellings, dict(connection.execute(own).all()))


def _spellings(connection: Connection) -> dict[str, list[str]]:
    """An organisation's own spelling comes first."""
    found: dict[str, list[str]] = {}
    for column in (organisations.c.name, supplier_of(sites), supplier_of(deliveries)):
        for name in sorted(filter(None, connection.scalars(select(column).distinct()))):
            found.setdefault(folded(name), []).append(name)
    found.pop(HOST, None)
    return found


def may_hold_wood_of(connection: Connection, supplier: Supplier) -> ColumnElement[bool]:
    """Its deliveries, and those that name no supplier and have to do with one of its sites."""
    its_own = one_of(supplier_of(deliveries), supplier.spellings)
    if not supplier.sites:
        return its_own
    received = select(func.substr(site_counts.c.term, len(Term.RECEIVED.of("")) + 1)).where(
        site_counts.c.organisation == actor_of(connection).organisation,
        one_of(site_counts.c.site, supplier.sites),
        site_counts.c.term.between(Term.RECEIVED.of(""), f"{Term.RECEIVED};"),
    )
    lines = [[{"site": site}] for site in supplier.sites]
    naming = any_(cast(literal(lines, ARRAY(JSONB, dimensions=1)), ARRAY(JSONB)))
    return its_own | supplier_of(deliveries).is_(None) & (
        one_of(deliveries.c.site, supplier.sites)
        | one_of(deliveries.c.name, set(connection.scalars(received)))
        | deliveries.c.declared.op("@>")(naming)
        | deliveries.c.lots.op("@>")(naming)
    )


def wood_of(
    connection: Connection, supplier: Supplier, since: datetime.date, until: datetime.date
) -> Iterator[Wood]:
    """What `wood_in` gives for the supplier and the period, and also its wood that has no day."""
    for wood in chain(_delivered(connection, supplier, since, until), _undelivered(connection, supplier)):
        if not wood.is_sold_on and since <= (wood.day or since) <= until:
            yield wood


def _delivered(
    connection: Connection, supplier: Supplier, since: datetime.date, until: datetime.date
) -> Iterator[Wood]:
    ids = connection.scalars(select(deliveries.c.id).where(may_hold_wood_of(connection, supplier))).all()
    query = select(accounts.c.wood).where(
        accounts.c.organisation == actor_of(connection).organisation,
        among(accounts.c.delivery_id, ids),
        accounts.c.day.between(since, until) | accounts.c.day.is_(None),
    )
    for wood in connection.scalars(
        query.order_by(accounts.c.delivery_id).execution_options(yield_per=AT_ONCE)
    ):
        yield from (Wood(**each) for each in wood if supplier.has(each.get("supplier"), each.get("site")))


def _undelivered(connection: Connection, supplier: Supplier) -> list[Wood]:
    if not supplier.sites:
        return []
    waiting = select(log_terms.c.log).where(log_terms.c.term == UNDELIVERED)
    grown = select(log_terms.c.log).where(one_of(log_terms.c.term, map(Term.SITE.of, supplier.sites)))
    cards = cards_of(connection, connection.scalars(waiting.where(log_terms.c.log.in_(grown))).all())
    in_order = sorted(cards.values(), key=lambda card: (card.seen_at, card.log))
    return [each for each in undelivered_wood(connection, in_order) if supplier.has(None, each.site)]

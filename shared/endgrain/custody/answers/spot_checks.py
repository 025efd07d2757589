"""How many stumps the buyers have checked, and what they showed."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from endgrain.custody.answers.search import LogCard, cards_under, supplier_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import CheckResult
from endgrain.db.custody_tables import sites


class SpotChecks(BaseModel):
    stumps: int
    results: dict[CheckResult, int]


class NamedChecks(SpotChecks):
    name: str | None = Field(description="Null for the stumps of which this is not known")


class AllChecks(BaseModel):
    suppliers: list[NamedChecks]
    sites: list[NamedChecks]


def checks_of_site(connection: Connection, site: str) -> SpotChecks:
    return _counted(cards_under(connection, [Term.CHECKED.of(site)]))


def all_checks(connection: Connection) -> AllChecks:
    """A stump that stands elsewhere counts for the site that its log was said to come from."""
    cards = cards_under(connection, map(Term.CHECK.of, CheckResult))
    named = {site for card in cards for site in Term.CHECKED.values(card.terms)}
    suppliers = select(sites.c.name, supplier_of(sites)).where(one_of(sites.c.name, named))
    supplier_at: dict[str | None, str | None] = dict(connection.execute(suppliers).all())
    by_site, by_supplier = defaultdict(list), defaultdict(list)
    for card in cards:
        own: set[str | None] = {*Term.CHECKED.values(card.terms)} or {None}
        for site in own:
            by_site[site].append(card)
        for supplier in set(map(supplier_at.get, own)):
            by_supplier[supplier].append(card)
    return AllChecks(suppliers=_listed(by_supplier), sites=_listed(by_site))


def _listed(groups: dict[str | None, list[LogCard]]) -> list[NamedChecks]:
    names = sorted(groups, key=lambda name: (name is None, name))
    return [NamedChecks(name=name, **_counted(groups[name]).model_dump()) for name in names]


def _counted(cards: Iterable[LogCard]) -> SpotChecks:
    counts = Counter(card.spot_check for card in cards)
    return SpotChecks(stumps=counts.total(), results={result: counts[result] for result in CheckResult})

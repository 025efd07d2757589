"""Routes for sites, deliveries and tagged logs. A name goes in the query, since it may hold any character."""

from typing import ClassVar

from pydantic import Field, model_validator
from sqlalchemy import Connection

from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, AfterName, Limit, Named
from endgrain.custody.answers import papers
from endgrain.custody.answers.delivery_list import ListedDelivery, deliveries_with_states
from endgrain.custody.answers.reconcile import Summary, reconcile
from endgrain.custody.closing.live import LiveReconciliation, live_reconciliation
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.records import Delivery, Record, Site, TaggedLog
from endgrain.custody.common.words import Note, Right
from endgrain.custody.imports.saving import save_in_bulk
from endgrain.custody.linking.settling import reading, writing
from endgrain.custody.registry import catalogue
from endgrain.custody.registry.catalogue import Saved
from endgrain.custody.registry.changes import Change
from endgrain.custody.reports.accounts import accounting

readers, keepers = (guarded(right, tags=["Records"]) for right in (Right.READ, Right.DECLARE))

FEW_LINES = 1000
"""Longer papers are saved as an import is, since the line waits for an ordinary change."""


class Reasoned(Record):
    why: Note | None = Field(
        None, exclude=True, description="For the history, and for whoever must accept it"
    )


class SiteChange(Reasoned, Site):
    pass


class DeliveryChange(Reasoned, Delivery):
    PASSED_OVER: ClassVar = frozenset(Summary.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _without_state(cls, given: object) -> object:
        """A program may send a delivery back as the list gave it."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if name not in cls.PASSED_OVER}


class TaggedLogChange(Reasoned, TaggedLog):
    pass


@readers.get("/sites")
def sites(backend: Servers, after: AfterName = None, limit: Limit = PAGE) -> Page[Site]:
    """Harvest sites, by name."""
    with reading(backend.database) as connection:
        return papers.list_sites(connection, after, limit)


@readers.get("/site")
def one_site(backend: Servers, name: Named) -> papers.SiteReport:
    """A site, and where its wood went."""
    with reading(backend.database) as connection:
        return papers.site_report(connection, name)


@keepers.patch("/site")
def save_site(backend: Servers, caller: Caller, site: SiteChange) -> Saved:
    """Add or change a site. A field that is left out stays, and null clears one."""
    with writing(backend.database, caller.name, site.why) as connection:
        return catalogue.save_sites(connection, [site])


@readers.get("/deliveries")
def deliveries(
    backend: Servers, after: AfterId = None, limit: Limit = PAGE, urgent_first: bool = False
) -> Page[ListedDelivery]:
    """Deliveries with their states, the latest to be recorded first.

    With `urgent_first`, those that need action come before the others. Give it for every page.
    """
    with accounting(backend.database) as connection:
        return deliveries_with_states(connection, after, limit, urgent_first)


@readers.get("/delivery")
def reconciled_delivery(backend: Servers, name: Named) -> LiveReconciliation:
    """A delivery against its papers: matched, missing, extra, from another site, in review, flagged."""
    with accounting(backend.database) as connection:
        [result] = reconcile(connection, [papers.delivery_named(connection, name)])
        return live_reconciliation(connection, result)


@keepers.patch("/delivery")
def save_delivery(backend: Servers, caller: Caller, delivery: DeliveryChange) -> Saved:
    """Add or change a delivery. `declared` replaces the earlier list."""

    def save(connection: Connection) -> tuple[Saved, list[Change]]:
        saved = catalogue.save_deliveries(connection, [delivery])
        return saved, saved.made

    if len(delivery.declared or ()) + len(delivery.lots or ()) > FEW_LINES:
        return save_in_bulk(backend.database, caller.name, save, delivery.why)
    with writing(backend.database, caller.name, delivery.why) as connection:
        return save(connection)[0]


@readers.get("/tag")
def tagged_log(backend: Servers, name: Named) -> papers.TagReport:
    """A tagged log, with its ends, parent and children."""
    with reading(backend.database) as connection:
        return papers.tag_report(connection, name)


@keepers.patch("/tag")
def save_tagged_log(backend: Servers, caller: Caller, log: TaggedLogChange) -> Saved:
    """Add or change a tagged log."""
    with writing(backend.database, caller.name, log.why) as connection:
        return catalogue.save_tagged_logs(connection, [log])

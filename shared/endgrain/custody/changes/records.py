"""The items of deliveries and sites."""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, select

from endgrain.custody.answers.papers import deliveries_where, site_reports
from endgrain.custody.answers.proposals import proposals_about
from endgrain.custody.answers.reconcile import Summary
from endgrain.custody.changes.items import Current, Item, Kind
from endgrain.custody.common.renames import name_today
from endgrain.custody.common.words import Subject
from endgrain.custody.reports.totals import Split
from endgrain.custody.reports.wood import Wood
from endgrain.db.actors import actor_of
from endgrain.db.closing_tables import IS_IN_FORCE, closings
from endgrain.db.custody_tables import accounts, deliveries, renames, sites
from endgrain.db.database import among

TABLES = {Kind.SITE: sites, Kind.DELIVERY: deliveries}
_SITES_BULK = {"site": {"plot", "parcels"}, "deliveries": True, "proposals": True}


def current_deliveries(connection: Connection, keys: Collection[str]) -> Iterator[Current]:
    ids = list(map(int, keys))
    own = select(accounts).where(
        accounts.c.organisation == actor_of(connection).organisation, among(accounts.c.delivery_id, ids)
    )
    stored = {row.delivery_id: row for row in connection.execute(own)}
    loads = deliveries_where(connection, among(deliveries.c.id, ids), None, len(ids)).items
    holding = select(closings.c.delivery_ids).where(IS_IN_FORCE, closings.c.delivery_ids.overlap(ids))
    closed = {number for each in connection.scalars(holding) for number in each}
    proposals = proposals_about(connection, {Subject.DELIVERY: [load.name for load in loads]})
    for load in loads:
        account, total = stored.get(load.id), Split()
        for wood in account.wood if account else ():
            total.add(Wood(**wood))
        answer = load.model_dump(mode="json", exclude={"declared", "lots"})
        answer |= Summary(**account.summary if account else {}).model_dump(mode="json")
        answer |= {"total": total.model_dump(mode="json"), "is_closed": load.id in closed}
        bulk = [load, account and account.wood, [each for each in proposals if each.key == load.name]]
        yield Current(Item(kind=Kind.DELIVERY, id=load.id or 0, name=load.name, answer=answer), bulk)


def current_sites(connection: Connection, keys: Collection[str]) -> Iterator[Current]:
    for report in site_reports(connection, among(sites.c.id, map(int, keys))):
        answer = report.model_dump(mode="json", exclude=_SITES_BULK)  # type: ignore[arg-type]
        yield Current(
            Item(kind=Kind.SITE, id=report.site.id or 0, name=report.site.name, answer=answer), report
        )


def record_now(connection: Connection, kind: Kind, former: int) -> int | None:
    """The id of the site or delivery that one was merged into."""
    merged = select(renames).where(renames.c.kind == kind, renames.c.record_id == former, renames.c.is_merge)
    if (merge := connection.execute(merged).first()) is None:
        return None
    into = select(TABLES[kind].c.id).where(TABLES[kind].c.name == name_today(connection, merge))
    return connection.execute(into).scalar_one_or_none()

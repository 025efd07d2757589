"""Reading records: sites and where their wood went, deliveries, and tagged logs."""

from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, case, func, select, true

from endgrain.basics.domain import HOST, Stage
from endgrain.custody.answers.proposals import Proposal, proposals_about
from endgrain.custody.answers.search import LogCard, cards_under
from endgrain.custody.answers.spot_checks import SpotChecks, checks_of_site
from endgrain.custody.common.naming import name_meant
from endgrain.custody.common.paging import LARGEST_ID, PAGE, Page, page_of
from endgrain.custody.common.plots import agrees, area_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.records import Declared, Delivery, Lot, Parcel, Site, TaggedLog
from endgrain.custody.common.renames import earlier_names
from endgrain.custody.common.sql import newest_first, one_of
from endgrain.custody.common.terms import FLAGGED, Term
from endgrain.custody.common.words import NameKind, OriginGrade, Subject, VolumeBasis
from endgrain.custody.linking.names import own_id
from endgrain.db.actors import actor_of
from endgrain.db.closing_tables import is_signed_since
from endgrain.db.custody_tables import accounts, deliveries, site_counts, sites, tagged_logs
from endgrain.db.database import AnyRow

NEEDS_ACTION = 10**15
"""Added to a delivery's id in a cursor, so that one number gives its place in the list."""


class SiteReport(BaseModel):
    site: Site
    logs: int
    arrived: int
    """Seen again at the sawmill."""
    flagged: int
    origin_grades: dict[OriginGrade, int]
    deliveries: dict[str, int]
    """How many of its logs each delivery received, the last by name first."""
    stems: int
    tagged_logs: int
    spot_checks: SpotChecks
    former_names: list[str]
    proposals: list[Proposal]


class TagReport(BaseModel):
    record: TaggedLog
    ends: list[LogCard]
    claims: list[LogCard]
    """Logs that carried the tag at the mill, and that nothing else ties to it."""
    children: list[str]


def list_sites(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[Site]:
    rows = connection.execute(
        select(sites).where(sites.c.name > (after or "")).order_by(sites.c.name).limit(limit + 1)
    )
    return page_of(rows.all(), limit, lambda row: row.name, _site)


def site_named(connection: Connection, name: str) -> Site:
    key = name_meant(connection, NameKind.SITE, name)
    row = connection.execute(select(sites).where(sites.c.name == key)).one_or_none()
    if row is None:
        raise NotFound(f"There is no site named {name}.")
    return _site(row)


def hectares(site: Site) -> float | None:
    """As stated, unless the outline shows that it was stated in another unit."""
    measured = area_of(site.plot) if site.plot else None
    return site.area_ha if site.area_ha and (not measured or agrees(site.area_ha, measured)) else measured


def site_report(connection: Connection, name: str, most_deliveries: int | None = None) -> SiteReport:
    return _site_report(connection, site_named(connection, name), most_deliveries)


def site_reports(connection: Connection, which: ColumnElement[bool]) -> list[SiteReport]:
    return [_site_report(connection, _site(row)) for row in connection.execute(select(sites).where(which))]


def _site_report(connection: Connection, site: Site, most_deliveries: int | None = None) -> SiteReport:
    name, term = site.name, site_counts.c.term
    counted = select(term, site_counts.c.logs).where(
        site_counts.c.organisation == actor_of(connection).organisation,
        site_counts.c.site == name,
        site_counts.c.logs > 0,
    )
    own = [Term.SITE.of(name), Term.STAGE.of(Stage.SAWMILL), FLAGGED, *map(Term.GRADE.of, OriginGrade)]
    counts = dict(connection.execute(counted.where(one_of(term, own))).all())
    is_delivery = term.between(Term.RECEIVED.of(""), f"{Term.RECEIVED};")
    received = connection.execute(
        counted.where(is_delivery).order_by(term.desc()).limit(most_deliveries)
    ).all()
    kind = func.coalesce(tagged_logs.c.kind, "log")
    kinds = dict(
        connection.execute(select(kind, func.count()).where(tagged_logs.c.site == name).group_by(kind)).all()
    )
    return SiteReport(
        site=site,
        logs=counts.get(Term.SITE.of(name), 0),
        arrived=counts.get(Term.STAGE.of(Stage.SAWMILL), 0),
        flagged=counts.get(FLAGGED, 0),
        origin_grades={grade: counts.get(Term.GRADE.of(grade), 0) for grade in OriginGrade},
        deliveries={each.removeprefix(Term.RECEIVED.of("")): logs for each, logs in received},
        stems=kinds.get("stem", 0),
        tagged_logs=kinds.get("log", 0),
        spot_checks=checks_of_site(connection, name),
        former_names=[each.name for each in earlier_names(connection, NameKind.SITE, name)],
        proposals=proposals_about(connection, {Subject.SITE: [name]}),
    )


def list_deliveries(connection: Connection, after: str | None = None, limit: int = PAGE) -> Page[Delivery]:
    """The latest to be recorded first."""
    return deliveries_where(connection, true(), after, limit)


def deliveries_by_urgency(
    connection: Connection, after: str | None = None, limit: int = PAGE
) -> Page[Delivery]:
    """Those that need action and are not signed as they are first, then the latest. It needs `accounting`."""
    is_urgent = accounts.c.needs_action & ~is_signed_since(accounts.c.delivery_id, accounts.c.changed_at)
    place = accounts.c.delivery_id + case((is_urgent, NEEDS_ACTION), else_=0)
    own = (accounts.c.delivery_id == deliveries.c.id) & (
        accounts.c.organisation == actor_of(connection).organisation
    )
    query = select(deliveries, place.label("place")).join(accounts, own)
    rows: list[AnyRow] = []
    for needs_action, start in ((True, NEEDS_ACTION), (False, 0)):
        if len(rows) <= limit and (before := int(after or LARGEST_ID) - start) > 0:
            part = query.where(is_urgent if needs_action else ~is_urgent)
            rows += connection.execute(newest_first(part, accounts.c.delivery_id, str(before), limit))
    return page_of(rows, limit, lambda row: row.place, _delivery)


def deliveries_where(
    connection: Connection, which: ColumnElement[bool], after: str | None, limit: int
) -> Page[Delivery]:
    rows = connection.execute(newest_first(select(deliveries).where(which), deliveries.c.id, after, limit))
    return page_of(rows.all(), limit, lambda row: row.id, _delivery)


def delivery_named(connection: Connection, name: str) -> Delivery:
    key = name_meant(connection, NameKind.DELIVERY, name)
    row = connection.execute(select(deliveries).where(deliveries.c.name == key)).one_or_none()
    if row is None:
        raise NotFound(f"There is no delivery named {name}.")
    return _delivery(row)


def tag_report(connection: Connection, tag: str) -> TagReport:
    tag = name_meant(connection, NameKind.TAG, tag)
    row = connection.execute(select(tagged_logs).where(tagged_logs.c.tag == tag)).one_or_none()
    cards = cards_under(connection, [Term.TAG.of(tag)])
    children = connection.scalars(select(tagged_logs.c.tag).where(tagged_logs.c.parent == tag)).all()
    if row is None and not cards and not children:
        raise NotFound(f"No log is tagged {tag}.")
    fields: dict[str, Any] = {"tag": tag} if row is None else dict(row._mapping)
    fields |= {end: own_id(connection, fields.get(end)) for end in ("first_end", "second_end")}
    fields["volume_basis"] = fields.get("volume_basis") and VolumeBasis(fields["volume_basis"])
    return TagReport(
        record=TaggedLog.model_construct(**fields),
        ends=[card for card in cards if Term.END.of(tag) in card.terms],
        claims=[card for card in cards if Term.END.of(tag) not in card.terms],
        children=sorted(children),
    )


def _supplier(row: AnyRow) -> str | None:
    return str(row.supplier or row.organisation) if row.supplier or row.organisation != HOST else None


# Stored rows are not validated again: a name that came with a photo is free of the forms' rules.
def _site(row: AnyRow) -> Site:
    parcels = row.parcels and [Parcel.model_construct(**parcel) for parcel in row.parcels]
    return Site.model_construct(**{**row._mapping, "parcels": parcels, "supplier": _supplier(row)})


def _delivery(row: AnyRow) -> Delivery:
    declared = [Declared.model_construct(**line) for line in row.declared or ()]
    lots = [Lot.model_construct(**lot) for lot in row.lots or ()]
    return Delivery.model_construct(
        **{**row._mapping, "declared": declared, "lots": lots, "supplier": _supplier(row)}
    )

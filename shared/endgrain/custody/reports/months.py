"""A supplier's months: its wood by grade, its open flags, its spot checks and its photos."""

import calendar
import datetime
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import ColumnElement, Connection, Date, case, cast, exists, func, or_, select
from sqlalchemy.dialects.postgresql import aggregate_order_by

from endgrain.basics.domain import HOST, PhotoStatus, Stage
from endgrain.custody.answers.reconcile import UNFINISHED
from endgrain.custody.answers.search import cards_under
from endgrain.custody.answers.surplus import is_surplus
from endgrain.custody.common.records import Form
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import CheckResult, FlagKind, Note
from endgrain.custody.linking.findings import COUNTS
from endgrain.custody.reports.suppliers import Supplier, supplier_named, wood_of
from endgrain.custody.reports.totals import Split
from endgrain.db.database import AnyRow
from endgrain.db.tables import faces, photos
from endgrain.db.visibility import own_photos, photos_naming
from endgrain.queues.steps import LEAF_STAGE

MOST_NAMED = 50


class MonthsQuery(Form):
    model_config = ConfigDict(extra="forbid")

    name: Note = Field(description="The supplier's, in any letter case")
    since: datetime.date | None = Field(None, description="Left out, twelve months are given")
    until: datetime.date | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("the first day is after the last")
        return self

    @property
    def span(self) -> tuple[datetime.date, datetime.date]:
        """With no last day it is open, because papers may be dated ahead."""
        last = self.until or datetime.datetime.now(datetime.UTC).date()
        year, month = divmod(max(12, 12 * last.year + last.month - 12), 12)
        return self.since or datetime.date(year, month + 1, 1), self.until or datetime.date.max


class Logs(BaseModel):
    count: int = 0
    logs: list[str] = Field([], description=f"The ids of the first {MOST_NAMED}")

    def add(self, log: str) -> None:
        self.count += 1
        if len(self.logs) < MOST_NAMED:
            self.logs.append(log)


class PhotoCounts(BaseModel):
    usable: int = Field(0, description="They show at least one end that can be matched")
    unusable: int = Field(0, description="They were refused, or show no such end")
    unfinished: int = Field(0, description="They are pending or failed")
    unusable_ids: list[int] = Field([], description=f"The first {MOST_NAMED}")


class Month(Split):
    month: str | None = Field(description="Such as `2026-03`. Null for declared wood that nothing dates")
    since: datetime.date | None = Field(description="Its first day within the period that was asked for")
    until: datetime.date | None
    flags: dict[FlagKind, Logs] = Field(
        {}, description="The open ones, on the logs that were delivered in it"
    )
    spot_checks: dict[CheckResult, Logs] = Field({}, description="Of the stumps that were photographed in it")
    photos: PhotoCounts = Field(default_factory=PhotoCounts, description="Those that came in it, by UTC")


class SupplierMonths(BaseModel):
    supplier: str
    since: datetime.date
    until: datetime.date | None
    total: Split = Field(description="Of the months. Wood that nothing dates is left out")
    months: list[Month] = Field(description="The latest first, without those in which nothing happened")


def supplier_months(connection: Connection, asked: MonthsQuery) -> SupplierMonths:
    """Call it inside `accounting`."""
    supplier, (since, until) = supplier_named(connection, asked.name), asked.span
    months, total, flagged = dict[str | None, Month](), Split(), set[tuple[str | None, str, FlagKind]]()

    def month_of(day: datetime.date | None) -> Month:
        if (name := day.isoformat()[:7] if day else None) not in months:
            first = day and max(since, day.replace(day=1))
            last = day and min(until, day.replace(day=calendar.monthrange(day.year, day.month)[1]))
            months[name] = Month(month=name, since=first, until=last)
        return months[name]

    for wood in wood_of(connection, supplier, since, until):
        month = month_of(wood.day)
        for split in (month, total) if wood.day else (month,):
            split.add(wood)
        for kind in wood.flags:
            if wood.log and (month.month, wood.log, kind) not in flagged:  # it has a row for each lot
                flagged.add((month.month, wood.log, kind))
                month.flags.setdefault(kind, Logs()).add(wood.log)
    for day, result, log in _spot_checks(connection, supplier):
        if since <= day <= until:
            month_of(day).spot_checks.setdefault(result, Logs()).add(log)
    for row in _photo_counts(connection, supplier, since, until):
        counts = month_of(row.day).photos
        setattr(counts, row.outcome, row.photos)
        counts.unusable_ids += row.unusable or []
    return SupplierMonths(
        supplier=supplier.name,
        since=since,
        until=asked.until,
        total=total,
        months=sorted(months.values(), key=lambda month: month.month or "", reverse=True),
    )


def _spot_checks(
    connection: Connection, supplier: Supplier
) -> Iterator[tuple[datetime.date, CheckResult, str]]:
    """From the cards, because a stump may be checked whose log has not been delivered."""
    at_stump = f"{Stage.STUMP}:"
    for card in cards_under(connection, map(Term.CHECKED.of, supplier.sites)):
        days = [
            each.removeprefix(at_stump) for each in Term.SEEN.values(card.terms) if each.startswith(at_stump)
        ]
        if card.spot_check:
            yield datetime.date.fromisoformat(max(days, default=card.last_day)), card.spot_check, card.log


def _photo_counts(
    connection: Connection, supplier: Supplier, since: datetime.date, until: datetime.date
) -> list[AnyRow]:
    is_usable = faces.c.matchable | faces.c.patch_sha256.is_not(None)
    has_log = (photos.c.status == PhotoStatus.DONE) & exists().where(
        faces.c.photo_id == photos.c.id, is_usable
    )
    outcome = case((photos.c.status.in_(UNFINISHED), "unfinished"), (has_log, "usable"), else_="unusable")
    day = cast(func.timezone("UTC", photos.c.received_at), Date)
    each = (
        select(photos.c.id, day.label("day"), outcome.label("outcome"))
        .where(_sent_by(connection, supplier), own_photos(connection), COUNTS, day.between(since, until))
        .where(has_log | ~is_surplus())
        .subquery()
    )
    ids = func.array_agg(aggregate_order_by(each.c.id, each.c.id)).filter(each.c.outcome == "unusable")
    query = select(
        func.min(each.c.day).label("day"),
        each.c.outcome,
        func.count().label("photos"),
        func.trim_array(ids, func.greatest(0, func.cardinality(ids) - MOST_NAMED)).label("unusable"),
    )
    return list(connection.execute(query.group_by(func.to_char(each.c.day, "YYYY-MM"), each.c.outcome)))


def _sent_by(connection: Connection, supplier: Supplier) -> ColumnElement[bool]:
    """What its organisation sent, and the forest photos that its sites' owners sent of them."""
    by_owner: dict[str, list[str]] = {}
    for site, owner in supplier.sites.items():
        if owner not in supplier.spellings:
            by_owner.setdefault(owner, []).append(site)
    is_its = one_of(photos.c.organisation, supplier.spellings) & (photos.c.organisation != HOST)
    in_forest = photos.c.stage == Stage.FOREST
    return or_(
        is_its & (photos.c.stage != LEAF_STAGE),
        *(
            in_forest & (photos.c.organisation == owner) & photos_naming(connection, "site", names)
            for owner, names in by_owner.items()
        ),
    )

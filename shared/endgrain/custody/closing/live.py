"""Today's figures, with the closings that they can be held against."""

from pydantic import Field
from sqlalchemy import Connection

from endgrain.custody.answers.reconcile import Reconciliation
from endgrain.custody.answers.search import LogFilter
from endgrain.custody.closing.closed import Closed, closed_in
from endgrain.custody.common.words import Format
from endgrain.custody.reports.totals import Totals
from endgrain.custody.reports.wood import Scope


class LiveReconciliation(Reconciliation):
    closed: list[Closed] = Field(description="The signed versions that hold it: its own, and a month's")


class LiveTotals(Totals):
    closed: list[Closed] = Field(description="Those that hold its delivery, or else the months in its period")


def live_reconciliation(connection: Connection, result: Reconciliation) -> LiveReconciliation:
    return LiveReconciliation(
        **dict(result), closed=closed_in(connection, Scope(delivery=result.delivery.name))
    )


def live_totals(connection: Connection, totals: Totals, scope: Scope) -> LiveTotals:
    return LiveTotals(**dict(totals), closed=closed_in(connection, scope))


def closed_in_export(connection: Connection, form: Format, wanted: LogFilter) -> list[Closed]:
    """The other formats hold no figures of a delivery or a period."""
    if form not in (Format.STATEMENT, Format.RECONCILIATION):
        return []
    return closed_in(connection, Scope(delivery=wanted.delivery, since=wanted.since, until=wanted.until))

"""The list of deliveries, each with its one state. Call it inside `accounting`."""

from typing import Any

from sqlalchemy import Connection, select

from endgrain.custody.answers.papers import deliveries_by_urgency, list_deliveries
from endgrain.custody.answers.reconcile import Summary
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.records import Delivery
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import accounts
from endgrain.db.database import among


class ListedDelivery(Summary, Delivery):
    """A delivery's papers and its state."""


def deliveries_with_states(
    connection: Connection, after: str | None = None, limit: int = PAGE, urgent_first: bool = False
) -> Page[ListedDelivery]:
    page = (deliveries_by_urgency if urgent_first else list_deliveries)(connection, after, limit)
    own = select(*accounts.c["delivery_id", "summary"]).where(
        accounts.c.organisation == actor_of(connection).organisation,
        among(accounts.c.delivery_id, [each.id or 0 for each in page.items]),
    )
    summaries: dict[int | None, dict[str, Any]] = dict(connection.execute(own).all())
    return Page(
        items=[
            ListedDelivery.model_construct(**dict(each), **dict(Summary(**summaries.get(each.id, {}))))
            for each in page.items
        ],
        next=page.next,
    )

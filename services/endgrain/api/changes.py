"""The route from which another system keeps its copy of the answers."""

from typing import Annotated

from fastapi import Query

from endgrain.api.guard import Servers, guarded
from endgrain.api.parameters import Limit
from endgrain.api.turns import turn
from endgrain.custody.changes.items import Changes
from endgrain.custody.changes.publishing import changes_after, publish
from endgrain.custody.common.paging import LARGEST_ID
from endgrain.custody.common.words import Right

router = guarded(Right.READ, tags=["Changes"])

PUBLISHING_SECONDS = 2
"""After a very large change, the first pages are given while the rest is still being listed."""


@router.get("/changes", dependencies=[turn("lists of changes", 2)])
def list_changes(
    backend: Servers,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID, description="The `next` of the page before")] = 0,
    limit: Limit = 100,
) -> Changes:
    """Each log, delivery and site whose answer has changed, oldest first, with that answer."""
    publish(backend.database, PUBLISHING_SECONDS)
    with backend.database.snapshot() as connection:
        return changes_after(connection, after, limit)

"""Reading proposals: a supplier's changes to what a receiver or the host has relied on."""

from collections.abc import Collection, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, false, or_, select, true

from endgrain.custody.common.differences import FieldDifference, differences
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.sql import newest_first, one_of
from endgrain.custody.common.words import ProposalState, Subject
from endgrain.db.custody_tables import proposals
from endgrain.db.database import AnyRow


class Proposed(StrEnum):
    CHANGE = "change"
    WITHDRAW = "withdraw"
    RESTORE = "restore"
    MERGE = "merge"


class Proposal(BaseModel):
    id: int
    organisation: str
    receiver: str | None = Field(description="Who may decide it, beside the host. Its sender is not told")
    subject: Subject
    key: str = Field(description="The record's name, or the photo's id")
    action: Proposed
    before: dict[str, Any] = Field(description="Only the fields that it changes")
    after: dict[str, Any]
    changes: list[FieldDifference] = Field(description="The same, in words")
    who: str
    why: str | None
    made_at: datetime
    state: ProposalState
    decided_by: str | None
    decided_why: str | None
    decided_at: datetime | None


def list_proposals(
    connection: Connection, state: ProposalState | None = None, after: str | None = None, limit: int = PAGE
) -> Page[Proposal]:
    """Newest first."""
    query = select(proposals).where(proposals.c.state == state if state else true())
    rows = connection.execute(newest_first(query, proposals.c.id, after, limit)).all()
    return page_of(rows, limit, lambda row: row.id, proposal_of)


def proposal_numbered(connection: Connection, number: int) -> Proposal:
    if (row := connection.execute(select(proposals).where(proposals.c.id == number)).first()) is None:
        raise NotFound(f"There is no proposal {number}.")
    return proposal_of(row)


def proposals_about(
    connection: Connection, keys: Mapping[Subject, Collection[object]], tags: Collection[str] | None = None
) -> list[Proposal]:
    """Newest first, in any state. With `tags`, a delivery's list shows only their lines."""
    rows = connection.execute(select(proposals).where(is_for(keys)).order_by(proposals.c.id.desc()))
    return [each for row in rows if (each := proposal_of(row, tags)).changes]


def is_for(keys: Mapping[Subject, Collection[object]]) -> ColumnElement[bool]:
    about = (
        (proposals.c.subject == kind) & one_of(proposals.c.key, map(str, own)) for kind, own in keys.items()
    )
    return or_(false(), *about)


def proposal_of(row: AnyRow, tags: Collection[str] | None = None) -> Proposal:
    before, after = dict(row.before), dict(row.after)
    for fields in (before, after) if tags is not None else ():
        if fields.get("declared"):  # a proposal holds names as they are stored, and their owner omits its own
            own = {*(tags or ()), *(f"{row.organisation}/{tag}" for tag in tags or ())}
            fields["declared"] = [line for line in fields["declared"] if line["tag"] in own]
    return Proposal(**{**row._mapping, "before": before, "after": after}, changes=differences(before, after))

"""Closed deliveries and months. Triggers refuse to change or remove a row of either table."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    any_,
    exists,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY

from endgrain.db.tables import metadata

# Each signing and each reopening. A period's latest row says how it stands.
closings = Table(
    "closings",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("period", Text, nullable=False),  # a month as 2026-03, or a delivery's id
    Column("step", Integer, nullable=False),  # from 1, so of two who sign at once only one succeeds
    Column("kind", Text, nullable=False),  # month or delivery
    Column("name", Text, nullable=False),  # as it was then
    Column("action", Text, nullable=False),  # close or reopen
    Column("version", Integer, nullable=False),  # that it signs or reopens
    Column("who", Text, nullable=False),
    Column("why", Text),
    Column("made_at", DateTime(timezone=True), nullable=False),
    Column("delivery_ids", ARRAY(BigInteger), nullable=False),
    Column("fingerprint", Text),  # the SHA-256 of its files' listing, so the history vouches for them
    UniqueConstraint("period", "step"),
)

# A version's PDF and data. They hold no pixels, so erasing a photo never has to touch them.
closing_files = Table(
    "closing_files",
    metadata,
    Column("closing_id", ForeignKey("closings.id"), primary_key=True),
    Column("path", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

_later = closings.alias("later")
IS_LATEST = ~exists().where(_later.c.period == closings.c.period, _later.c.step > closings.c.step)
IS_IN_FORCE = (closings.c.action == "close") & IS_LATEST


def is_signed_since(delivery_id: ColumnElement[int], time: ColumnElement[Any]) -> ColumnElement[bool]:
    return exists().where(
        IS_IN_FORCE, closings.c.made_at > time, delivery_id == any_(closings.c.delivery_ids)
    )


def is_closed(delivery_id: ColumnElement[int]) -> ColumnElement[bool]:
    """The delivery stands in a signed version, its own or a month's, that is not reopened or replaced."""
    return delivery_id.in_(select(func.unnest(closings.c.delivery_ids)).where(IS_IN_FORCE))

"""Receipts that follow from what a file is, so that taking it again after a crash changes nothing."""

import json
from collections.abc import Collection
from uuid import NAMESPACE_URL, UUID, uuid5

from sqlalchemy import Connection, select

from endgrain.basics.domain import HOST
from endgrain.db.tables import photos


def receipt_for(*facts: object) -> UUID:
    return uuid5(NAMESPACE_URL, json.dumps(facts, default=str))


def stored_receipt(organisation: str, receipt: UUID) -> UUID:
    """A receipt that its sender chose must not lead to another organisation's photo."""
    return receipt if organisation == HOST else uuid5(receipt, organisation)


def on_record(connection: Connection, receipts: Collection[UUID]) -> dict[UUID, bool]:
    """Those that have a photo, and whether its bytes are stored."""
    query = select(photos.c.receipt, photos.c.sha256.is_not(None)).where(photos.c.receipt.in_(receipts))
    return dict(connection.execute(query).all())

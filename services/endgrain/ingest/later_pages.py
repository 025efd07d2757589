"""A file of several pages is stored whole, and its first page is its photo.

The others get a refusal of their own, so that they show wherever a refused photo does.
"""

from collections.abc import Collection
from uuid import UUID, uuid5

from sqlalchemy import Connection, insert, select

from endgrain.basics.domain import PhotoStatus
from endgrain.db.database import among
from endgrain.db.tables import photos

SHARED = ("organisation", "sender", "channel", "camera", "batch_id", "stage", "site", "delivery")


def record_unread(connection: Connection, photo_id: int, pages: int) -> None:
    first = connection.execute(select(photos).where(photos.c.id == photo_id)).one()
    if first.status == PhotoStatus.REJECTED:
        return
    refusal = {
        "receipt": _receipt(first.receipt),
        "name": f"{first.name} (later pages)",
        "status": PhotoStatus.REJECTED,
        "reason": f"{pages} of the file's {pages + 1} pages {'was' if pages == 1 else 'were'} not read; "
        "send each as a file of its own",
    }
    connection.execute(insert(photos), {column: getattr(first, column) for column in SHARED} | refusal)


def unread_pages_of(connection: Connection, photo_ids: Collection[int]) -> dict[int, str]:
    """The reason of that refusal, for the photos that have one."""
    firsts = connection.execute(select(photos.c.id, photos.c.receipt).where(among(photos.c.id, photo_ids)))
    by_receipt = {_receipt(receipt): photo_id for photo_id, receipt in firsts}
    refusals = select(photos.c.receipt, photos.c.reason).where(photos.c.receipt.in_(by_receipt))
    return {by_receipt[receipt]: reason for receipt, reason in connection.execute(refusals)}


def _receipt(first: UUID) -> UUID:
    return uuid5(first, "later pages")

"""What the list of changes tells of a log, a delivery or a site."""

import hashlib
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from pydantic_core import to_json


class Kind(StrEnum):
    SITE = "site"
    DELIVERY = "delivery"
    LOG = "log"


class ChangeType(StrEnum):
    CHANGED = "changed"
    SPLIT = "split"
    MERGED = "merged"
    REMOVED = "removed"


class Item(BaseModel):
    kind: Kind
    id: str | int = Field(
        description="A log's id, or the number that a site or delivery keeps through renames"
    )
    name: str | None = Field(None, description="Of a site or a delivery")
    change: ChangeType = ChangeType.CHANGED
    merged_into: str | int | None = Field(None, description="The id under which it now stands")
    split_from: str | None = Field(None, description="The id of the log that it was once a part of")
    answer: dict[str, Any] | None = Field(None, description="As it now is. Null once it is merged or removed")


class Current(NamedTuple):
    item: Item
    bulk: object = None
    """What is too large to stand in the item, such as a plot. A change to it is still a change."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(to_json([self.item, self.bulk])).hexdigest()[:32]


class Change(Item):
    sequence: int
    changed_at: datetime


class Changes(BaseModel):
    items: list[Change]
    next: int = Field(description="Pass it as `after`, also when there are no items")

"""What an import does to a record."""

from typing import Literal

from pydantic import BaseModel

from endgrain.custody.common.differences import FieldDifference, differences
from endgrain.custody.registry.changes import Change

NOUNS = {"sites": "site", "deliveries": "delivery", "tagged_logs": "log", "species_names": "species"}
Action = Literal["added", "changed", "replaced", "proposed"]


class Difference(BaseModel):
    record: str
    """site, delivery, log or species."""
    name: str
    action: Action
    """`replaced` if a value that was on record is lost, and `proposed` if it waits for a decision."""
    fields: list[FieldDifference]


def difference(change: Change, is_proposed: bool = False) -> Difference:
    before = change.before or {}
    fields = [each for each in differences(before, change.after or {}) if each.field not in ("name", "tag")]
    action: Action = (
        "added" if not before else "replaced" if any(each.before for each in fields) else "changed"
    )
    return Difference(
        record=NOUNS[change.table],
        name=change.key,
        action="proposed" if is_proposed else action,
        fields=fields,
    )

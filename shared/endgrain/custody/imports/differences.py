"""A change to a record, as a person reads it."""

from typing import Any, Literal

from pydantic import BaseModel

from endgrain.custody.common.plots import area_of
from endgrain.custody.registry.catalogue import Change

NOUNS = {"sites": "site", "deliveries": "delivery", "tagged_logs": "log", "species_names": "species"}
MOST_NAMED = 8


class FieldDifference(BaseModel):
    field: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        label = self.field.replace("_", " ")
        return f"{label}: {f'{self.before} → ' if self.before else ''}{self.after or 'nothing'}"


class Difference(BaseModel):
    record: str
    """site, delivery, log or species."""
    name: str
    action: Literal["added", "changed", "replaced"]
    """`replaced` if a value that was on record is lost."""
    fields: list[FieldDifference]


def difference(change: Change) -> Difference:
    before, after = change.before or {}, change.after or {}
    fields = [
        FieldDifference(
            field=name, before=_shown(name, before.get(name)), after=_shown(name, after.get(name))
        )
        for name in change.fields
        if name not in ("name", "tag")
    ]
    for each in fields:
        if each.field == "declared" and each.before:
            kept = {line["tag"] for line in after["declared"] or ()}
            if lost := [line["tag"] for line in before["declared"] if line["tag"] not in kept]:
                each.after = f"{each.after or 'nothing'}, without {_some(lost)}"
    action: Literal["added", "changed", "replaced"] = (
        "added" if not before else "replaced" if any(each.before for each in fields) else "changed"
    )
    return Difference(record=NOUNS[change.table], name=change.key, action=action, fields=fields)


def _shown(field: str, value: Any) -> str | None:
    if value is None or value == []:
        return None
    if field == "plot":
        return (
            f"an outline of {area:g} ha"
            if (area := area_of(value))
            else f"a point at {value['coordinates']}"[:80]
        )
    if field in ("declared", "lots"):
        volume = sum(each.get("volume_m3") or 0 for each in value)
        names = _some([each.get("tag") or each.get("species") or "no species" for each in value])
        return f"{len(value)} ({names}){f', {volume:g} m³' if volume else ''}"
    if field == "parcels":
        return str(len(value))
    if field.endswith("_end"):
        return f"face {value}"
    return (
        _some(value) if isinstance(value, list) else f"{value:g}" if isinstance(value, float) else str(value)
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more

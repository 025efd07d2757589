"""A change to some fields, as a person reads it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from endgrain.custody.common.plots import area_of

MOST_NAMED = 8
Line = Mapping[str, Any]


class FieldDifference(BaseModel):
    field: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        label = self.field.replace("_", " ")
        return f"{label}: {f'{self.before} → ' if self.before else ''}{self.after or 'nothing'}"


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldDifference]:
    found = []
    for name in [name for name in {**before, **after} if before.get(name) != after.get(name)]:
        old, new = before.get(name), after.get(name)
        each = FieldDifference(field=name, before=_shown(name, old), after=_shown(name, new))
        if name == "declared" and old:
            kept = {line["tag"] for line in new or ()}
            if lost := [line["tag"] for line in old if line["tag"] not in kept]:
                each.after = f"{each.after or 'nothing'}, without {_some(lost)}"
        found += [each, *(_of_lines(old, new) if name in ("declared", "lots") and old and new else ())]
    return found


def _of_lines(before: Sequence[Line], after: Sequence[Line]) -> list[FieldDifference]:
    """The lines that both lists have, by tag or else by place, and that differ."""
    old, new = (
        {line.get("tag", place): line for place, line in enumerate(each, 1)} for each in (before, after)
    )
    changed = [key for key in old if key in new and _line(old[key]) != _line(new[key])]
    found = [
        FieldDifference(field=f"line {key}", before=_line(old[key]), after=_line(new[key])) for key in changed
    ]
    more = FieldDifference(field="further lines", before=None, after=f"{len(changed) - MOST_NAMED} changed")
    return found if len(found) <= MOST_NAMED else [*found[:MOST_NAMED], more]


def _line(line: Line) -> str | None:
    units = {"volume_m3": " m³", "length_cm": " cm", "diameter_mm": " mm"}
    given = sorted((name, value) for name, value in line.items() if value is not None and name != "tag")
    return ", ".join(f"{_shown(name, value)}{units.get(name, '')}" for name, value in given) or None


def _shown(field: str, value: Any) -> str | None:
    if value is None or value == []:
        return None
    if field == "plot":
        return (
            f"an outline of {area:,.10g} ha"
            if (area := area_of(value))
            else f"a point at {value['coordinates']}"[:80]
        )
    if field in ("declared", "lots"):
        volume = sum(each.get("volume_m3") or 0 for each in value)
        names = _some([each.get("tag") or each.get("species") or "no species" for each in value])
        return f"{len(value)} ({names}){f', {volume:g} m³' if volume else ''}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if field in ("latitude", "longitude"):
        return f"{value:.6f}"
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

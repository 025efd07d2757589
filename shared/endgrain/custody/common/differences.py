"""A change to some fields, as a person reads it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from endgrain.custody.common.plots import area_of

MOST_NAMED, MOST_LINES = 8, 50
SIZES = {"volume_m3", "length_cm", "diameter_mm"}
Line = Mapping[str, Any]


class FieldDifference(BaseModel):
    field: str
    before: str | None
    after: str | None

    @property
    def label(self) -> str:
        return self.field if self.field.startswith("line ") else self.field.replace("_", " ")

    def __str__(self) -> str:
        return f"{self.label}: {f'{self.before} → ' if self.before else ''}{self.after or 'nothing'}"


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldDifference]:
    found = []
    for name in [name for name in {**before, **after} if before.get(name) != after.get(name)]:
        old, new = before.get(name), after.get(name)
        each = FieldDifference(field=name, before=_shown(name, old), after=_shown(name, new))
        if each.before == each.after and name not in ("declared", "lots") and isinstance(old, list) and new:
            each.before, each.after = (
                "; ".join(
                    _line(item) or "" if isinstance(item, dict) else item
                    for item in ours
                    if item not in theirs
                )
                for ours, theirs in ((old, new), (new, old))
            )
        if name == "declared" and old:
            kept = {line["tag"] for line in new or ()}
            if lost := [line["tag"] for line in old if line["tag"] not in kept]:
                each.after = f"{each.after or 'nothing'}, without {_some(lost)}"
        found += [
            *[each] * (each.before != each.after or name not in ("declared", "lots")),
            *(_of_lines(old, new) if name in ("declared", "lots") and old and new else ()),
        ]
    return found


def _of_lines(before: Sequence[Line], after: Sequence[Line]) -> list[FieldDifference]:
    """The lines that are new or differ, by tag or else by place. Slight changes must not crowd out others."""
    old, new = (
        {line.get("tag", place): line for place, line in enumerate(each, 1)} for each in (before, after)
    )
    changed = {
        key: {name for name in {*was, *line} - {"tag"} if was.get(name) != line.get(name)}
        for key, line in new.items()
        if _line(was := old.get(key, {})) != _line(line)
    }
    keys = sorted(changed, key=lambda key: (changed[key] <= SIZES, "volume_m3" not in changed[key]))
    found = [
        FieldDifference(field=f"line {key}", before=_line(old.get(key, {})), after=_line(new[key]))
        for key in keys[:MOST_LINES]
    ]
    if rest := keys[MOST_LINES:]:
        fields = ", ".join(sorted({name.replace("_", " ") for key in rest for name in changed[key]}))
        found.append(
            FieldDifference(field="further lines", before=None, after=f"{len(rest)} changed in {fields}")
        )
    return found


def _line(line: Line) -> str | None:
    given = [name for name in sorted(line) if line[name] is not None and name not in ("tag", "bark")]
    bark = f" {line['bark']} bark" if line.get("bark") else ""
    forms = {"volume_m3": "{} m³" + bark, "length_cm": "{} cm", "diameter_mm": "{} mm", "hs_heading": "HS {}"}
    return (
        ", ".join(forms.get(name, "{}").format(_shown(name, line[name]) or f"no {name}") for name in given)
        or None
    )


def _summary(lines: Sequence[Line]) -> str:
    """Volumes over and under bark are added apart."""
    volumes: dict[str, float] = defaultdict(float)
    has_bark = any(line.get("bark") for line in lines)
    for line in lines:
        volumes[f" {line.get('bark') or 'under'} bark" if has_bark else ""] += line.get("volume_m3") or 0
    marks = Counter(mark for line in lines for mark in _marks(line))
    parts = [
        f"{len(lines)} ({_some([each.get('tag') or each.get('species') or 'no species' for each in lines])})",
        *(f"{volume:g} m³{bark}" for bark, volume in sorted(volumes.items()) if volume),
        _some([f"{count} with {mark}" for mark, count in marks.items()]),
    ]
    return ", ".join(filter(None, parts))


def _marks(line: Line) -> Iterator[str]:
    yield from ["no claim"] if line.get("claims") == [] else line.get("claims") or ()
    yield from line.get("certificates") or ()
    if line.get("hs_heading"):
        yield f"HS {line['hs_heading']}"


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
        return _summary(value)
    if field == "verification_numbers":
        return _some([f"{number} for {reference}" for reference, number in sorted(value.items())])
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

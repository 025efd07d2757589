"""A delivery's papers as they are stored, so that saying the same thing again changes nothing."""

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.certification import certificates_in, claims_in
from endgrain.custody.common.words import Bark
from endgrain.custody.registry.changes import Fields

KEPT_EMPTY = {"declared": ("site",), "lots": ("site", "species", "volume_m3")}
"""A stored line has no other empty field."""


def fit_papers(row: Fields, before: Fields) -> None:
    after = before | row
    for name, kept in KEPT_EMPTY.items():
        if not after[name]:
            continue
        lines = [
            {field: value for field, value in line.items() if value is not None or field in kept}
            for line in after[name]
        ]
        if _in_effect(lines, after) == _in_effect(before[name] or [], after):
            lines = [_following(line, before, after) for line in before[name]]
        if name in row or lines != before[name]:
            row[name] = lines
    if row.keys() & {"eudr_references", "verification_numbers"}:
        _fit_verification(row, before)


def _unsaid(delivery: Fields) -> Fields:
    """What holds for a line that says nothing itself."""
    return {
        "bark": Bark.UNDER,
        "claims": claims_in(delivery["claim"]),
        "certificates": certificates_in(delivery["certificate"]),
        "hs_heading": delivery["hs_heading"],
    }


def _in_effect(lines: list[Fields], delivery: Fields) -> list[Fields]:
    unsaid = _unsaid(delivery)
    return [unsaid | {name: value for name, value in line.items() if value is not None} for line in lines]


def _following(line: Fields, before: Fields, after: Fields) -> Fields:
    """A line that only spelled out its delivery's claims follows when they change."""
    old, new = _unsaid(before), _unsaid(after)
    repeated = {
        name for name in ("claims", "certificates") if old[name] and line.get(name) == old[name] != new[name]
    }
    return {name: value for name, value in line.items() if name not in repeated}


def _fit_verification(row: Fields, before: Fields) -> None:
    """A number stays for as long as its reference does. Null clears them all."""
    references = set((before | row)["eudr_references"] or ())
    held, given = before["verification_numbers"] or {}, row.get("verification_numbers", {})
    if unknown := (given or {}).keys() - references - held.keys():
        raise EndgrainError(
            f"{row['name']}: a verification number is given for {min(unknown)}, "
            "which is none of its EUDR references."
        )
    numbers = {} if given is None else held | given
    kept = {reference: number for reference, number in numbers.items() if reference in references}
    if kept != held or "verification_numbers" in row:
        row["verification_numbers"] = kept or None

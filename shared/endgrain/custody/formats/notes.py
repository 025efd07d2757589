"""Deliveries from the rows of a delivery note."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded
from endgrain.custody.common.certification import certificates_in, claims_in
from endgrain.custody.common.records import MOST_DECLARED, Declared, Delivery, Lot
from endgrain.custody.common.references import add_verification, references_in, split_numbers
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.faults import blaming
from endgrain.custody.formats.layouts import MAY_BE_TAGS
from endgrain.custody.formats.reading import NO_OPTIONS, Options, Reading
from endgrain.custody.formats.rows import Cells, Values, agreeing, read_rows
from endgrain.custody.formats.volumes import for_papers
from endgrain.sheets.limits import refuse_over
from endgrain.sheets.tables import Unmapped

MOST_DELIVERIES = 50_000
OF_A_LOT = {"species", "volume_m3", "site"}
OF_THE_LOAD = ("supplier", "vehicle", "date", "receiver", "sent_from")
MARKS: dict[str, tuple[str, Callable[[str | None], list[str]]]] = {
    "claim": ("claims", claims_in),
    "certificate": ("certificates", certificates_in),
    "hs_heading": ("hs_heading", lambda text: [text] if text else []),
}
"""What a line or its delivery may have. By the delivery's field: the line's, and its values in a cell."""


def read_deliveries(
    data: bytes, name: str, options: Options = NO_OPTIONS, reading: Reading | None = None
) -> list[Delivery]:
    """One row for each declared log or lot."""
    reading = reading or Reading()
    by_delivery: dict[str, list[Values]] = {}
    tags: set[tuple[str, str]] = set()
    counts = Counter[str]()
    for row in read_rows(data, name, ImportKind.DELIVERIES, options, reading):
        by_delivery.setdefault(key := row.cells["delivery"], []).append(row)
        refuse_over(len(by_delivery), MOST_DELIVERIES, "deliveries", name)
        if "tag" in row.cells and (pair := (key, row.cells["tag"])) not in tags:
            tags.add(pair)
            counts[key] += 1
        if counts[key] > MOST_DECLARED or len(by_delivery[key]) > 2 * MOST_DECLARED:
            raise EndgrainError(f"{row.place}: {key} has over {MOST_DECLARED:,} logs. Split the delivery.")
    return [_delivery(name, key, by_delivery.pop(key), reading) for key in list(by_delivery)]


def _delivery(name: str, key: str, rows: Sequence[Values], reading: Reading) -> Delivery:
    """If its rows give just one site, it holds for them all."""
    sites = {row.cells["site"] for row in rows if "site" in row.cells}
    head: Cells = {"site": min(sites)} if len(sites) == 1 else {}
    tagged: dict[str, Cells] = {}
    lots, others = [], []
    for row in rows:
        with blaming(row.place):
            own = {each: row.cells[each] for each in (*OF_THE_LOAD, "site") if each in row.cells}
            checked = Delivery(name=key, **own, **_marks(row.cells))
            agreeing({key: head}, key, checked.model_dump(include=set(OF_THE_LOAD), exclude_none=True))
            cells, marks = for_papers(row.cells), checked.model_dump(include=set(MARKS), exclude_none=True)
            line = {
                each: cells[each] for each in Declared.model_fields if each in cells and each not in MARKS
            }
            if len(sites) == 1:
                line.pop("site", None)
            if "tag" in line:
                if (tag := Declared(**line).tag) in tagged:
                    reading.note(f"{row.place} repeats the tag {tag}, which is declared once.")
                agreeing(tagged, tag, line | marks)
            elif _is_sum(line, tagged):
                reading.note(f"{row.place} is not read: it is the total of {key}.")
            elif line.keys() & OF_A_LOT:
                lot = Lot(**{each: line[each] for each in Lot.model_fields if each in line})
                lots.append(lot.model_dump(exclude_unset=True) | marks)
            elif marks or "log_count" in cells:
                others.append(marks)
    if not tagged:
        _refuse_unread_tags(name, key, rows)
    if not tagged and all("log_count" in row.cells for row in rows):
        head["log_count"] = sum(row.cells["log_count"] for row in rows)
    if not (tagged or lots) and any(len(_distinct(mark, others)) > 1 for mark in MARKS):
        lots, others = others, []  # nothing but their marks tells these lines apart
    for mark in MARKS:
        head |= _share_out(mark, [*tagged.values(), *lots], others, key, reading)
    head |= _eudr_numbers(rows)
    with blaming(f"{name}, delivery {key}"):
        if tagged:
            head["declared"] = [Declared(**line) for _, line in sorted(tagged.items())]
        if tagged or lots:
            head["lots"] = [Lot(**line) for line in lots] or None
        return Delivery(name=key, **head)


def _marks(cells: Cells) -> Cells:
    """FSC and PEFC may each have a column."""
    marks: Cells = {}
    for mark, (_, values_in) in MARKS.items():
        texts = [text for column in (mark, f"pefc_{mark}") if values_in(text := cells.get(column, ""))]
        marks |= {mark: "; ".join(dict.fromkeys(texts))} if texts else {}
    return marks


def _distinct(mark: str, lines: Sequence[Cells]) -> set[frozenset[str]]:
    """An empty claim is a value too: that wood has none."""
    found = {frozenset(map(folded, MARKS[mark][1](line.get(mark)))) for line in lines}
    return found if mark == "claim" else found - {frozenset()}


def _share_out(
    mark: str, lines: Sequence[Cells], others: Sequence[Cells], key: str, reading: Reading
) -> Cells:
    """Gives the lines their own values where they need them, and returns the delivery's.

    `others` are the rows that declare no wood, and so speak for the delivery.
    """
    field, values_in = MARKS[mark]
    is_on_lines = any(mark in line for line in lines)
    speaking = [*(lines if is_on_lines else ()), *(each for each in others if mark in each)]
    if not speaking:
        return {}
    is_agreed = len(_distinct(mark, speaking)) == 1
    shared = next(each[mark] for each in speaking if mark in each)
    if not (is_agreed or is_on_lines):
        with blaming(f"Delivery {key}"):
            raise ValueError(f"its rows differ in their {mark}, and name no wood that each is for")
    if mark == "claim" and is_on_lines and (bare := sum(mark not in line for line in lines)):
        reading.note(f"{key} has no claim for {bare} of its {len(lines)} lines, where that cell is empty.")
    for line in lines:
        own = line.pop(mark, None)
        values = values_in(shared if is_agreed else own)
        if not is_agreed or len(values) > 1:
            line[field] = own if mark == field else values
    return {mark: shared if is_agreed else None}


def _eudr_numbers(rows: Sequence[Values]) -> Cells:
    found: dict[str, str | None] = {}
    identifiers = []
    for row in rows:
        with blaming(row.place):
            own = references_in(row.cells.get("eudr_references", ""))
            for reference, number in own.items():
                add_verification(found, reference, number)
            if numbers := split_numbers(row.cells.get("verification_numbers", "")):
                _pair(found, list(own or found), numbers)
            identifiers += split_numbers(row.cells.get("declaration_identifiers", ""))
    given = {
        "eudr_references": list(found),
        "verification_numbers": {reference: number for reference, number in found.items() if number},
        "declaration_identifiers": list(dict.fromkeys(identifiers)),
    }
    return {field: values for field, values in given.items() if values}


def _pair(found: dict[str, str | None], references: list[str], numbers: list[str]) -> None:
    if len(numbers) != len(references):
        raise ValueError(
            f"its verification numbers ({len(numbers)}) do not pair with its EUDR references "
            f"({len(references)}). Write each after its reference, as in REFERENCE / VERIFICATION"
        )
    for reference, number in zip(references, numbers, strict=True):
        add_verification(found, reference, number)


def _is_sum(line: Cells, tagged: dict[str, Cells]) -> bool:
    if "volume_m3" not in line or "species" in line or not tagged:
        return False
    above = sum(each.get("volume_m3", 0) for each in tagged.values())
    return math.isclose(line["volume_m3"], above, rel_tol=0.01)


def _refuse_unread_tags(name: str, key: str, rows: Sequence[Values]) -> None:
    """Without its list, any load from the right site would pass as matched."""
    filled: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for heading, text in row.unknown.items():
            filled[heading].append(text)
    are_alike = bool(filled) and _are_alike(rows)
    suspects = []
    for heading, texts in filled.items():
        different = len(set(texts)) + (len(texts) < len(rows))  # an empty cell is one more value
        if len(rows) == different > 1 or MAY_BE_TAGS.search(heading) or (different > 1 and are_alike):
            suspects.append(heading)
    if suspects:
        raise Unmapped(
            f"{name} gives no tag for the logs of {key}, and {' or '.join(map(repr, suspects[:5]))} may hold "
            "them. Say which column is `tag`, or that it is not to be read.",
            list(filled),
        )


def _are_alike(rows: Sequence[Values]) -> bool:
    return all(row.cells == rows[0].cells for row in rows)

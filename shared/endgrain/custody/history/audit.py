"""Checking the history's chain, and every row against it."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, func, select, text

from endgrain.basics.errors import EndgrainError
from endgrain.custody.history.entries import anchor_now
from endgrain.db.custody_tables import history

SUBJECTS = {
    **dict.fromkeys(("photos", "faces", "findings", "decisions", "reviews", "tokens", "dimensions"), "id"),
    **dict.fromkeys(("unloadings", "calibrations", "setups", "proposals", "renames"), "id"),
    **{
        "organisations": "name",
        "map_layers": "id",
        "closings": "id",
        "line_logs": "id",
        "camera_regions": "id",
    },
    **{"sites": "name", "deliveries": "name", "tagged_logs": "tag", "species_names": "name"},
}
"""The tables that the history vouches for, and their keys."""
MOST_PROBLEMS = 100

_ENTRIES = """(
    SELECT number, subject, key, entry FROM history
    UNION ALL SELECT (1::bigint << 62) + id, subject, key, body::text FROM history_backlog
) AS entries"""
"""With those that are yet to be chained, as the latest."""
_ROWS_AGAINST_ENTRIES = """
    SELECT coalesce(latest.key, kept.{key}::text) AS key, latest.key IS NULL AS added,
           kept.{key} IS NULL AS removed
    FROM {table} AS kept FULL JOIN (
        SELECT key, (entry -> 'row') - 'status' AS fields FROM (
            SELECT DISTINCT ON (key) key, entry::jsonb FROM {entries}
            WHERE subject = :table AND number <> ALL(:edited) ORDER BY key, number DESC
        ) AS last WHERE entry ->> 'change' IS DISTINCT FROM 'delete'
    ) AS latest ON latest.key = kept.{key}::text
    WHERE (to_jsonb(kept) || latest.fields = to_jsonb(kept)) IS NOT TRUE
    LIMIT :most
"""
_WRONG_STATUSES = f"""
    SELECT id FROM photos JOIN (
        SELECT DISTINCT ON (key) key, entry::jsonb -> 'row' ->> 'status' AS told FROM {_ENTRIES}
        WHERE subject IN ('photos', 'outcomes') AND number <> ALL(:edited)
        ORDER BY key, number DESC
    ) AS latest ON key = id::text WHERE status IS DISTINCT FROM told LIMIT :most
"""
_WRONG_POINTERS = """
    SELECT face_id FROM (SELECT face_id, max(id) AS id FROM decisions GROUP BY face_id) AS latest
    FULL JOIN current_decisions USING (face_id) WHERE decision_id IS DISTINCT FROM latest.id LIMIT :most
"""
_WRONG_FILES = """
    SELECT id FROM closings WHERE fingerprint IS DISTINCT FROM (
        SELECT encode(sha256(convert_to(string_agg(
            encode(sha256(data), 'hex') || '  ' || path || chr(10), '' ORDER BY path COLLATE "C"
        ), 'UTF8')), 'hex') FROM closing_files WHERE closing_id = closings.id
    ) LIMIT :most
"""


class Audit(BaseModel):
    problems: list[str]
    head: str
    """`number:hash` of the latest entry. Noted elsewhere, it shows later whether the chain was rewritten."""


def verify_history(connection: Connection) -> list[str]:
    """What has been edited, removed or slipped in."""
    edited: list[int] = []
    broken = list(_broken_links(connection, edited))
    return [*broken[:MOST_PROBLEMS], *_changed_rows(connection, edited)]


def audit(connection: Connection, anchor: str | None = None) -> Audit:
    """`anchor` is a head that was noted earlier, such as a dossier's."""
    problems = verify_history(connection)
    if anchor is not None:
        if not (noted := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", anchor.strip().lower())):
            raise EndgrainError("An anchor is an entry's number, a colon and its hash.")
        if connection.scalar(select(history.c.hash).where(history.c.number == int(noted[1]))) != noted[2]:
            problems.append(f"History entry {noted[1]} no longer has the hash that was noted.")
    return Audit(problems=problems, head=anchor_now(connection))


def _broken_links(connection: Connection, edited: list[int]) -> Iterator[str]:
    """Adds to `edited` the entries that their hash does not vouch for, which may not even be JSON."""
    number, previous = 0, ""
    for row in connection.execute(
        select(history).order_by(history.c.number).execution_options(yield_per=2000)
    ):
        if hashlib.sha256((previous + row.entry).encode()).hexdigest() != row.hash:
            edited.append(row.number)
        if row.number != number + 1:
            yield f"History entries between {number} and {row.number} were removed."
        elif edited[-1:] == [row.number]:
            yield f"History entry {row.number} was edited."
        else:
            entry = json.loads(row.entry)
            if (entry["number"], entry["subject"], entry["key"]) != (row.number, row.subject, row.key):
                yield f"History entry {row.number} was edited."
            elif _needs_author(entry) and entry["who"] is None:
                yield f"Row {row.key} of {row.subject} was changed outside endgrain (entry {row.number})."
        number, previous = row.number, row.hash


def _needs_author(entry: Mapping[str, Any]) -> bool:
    if entry["subject"] == "photos":
        return bool(entry["change"] == "update")
    return entry["subject"] not in ("outcomes", "faces", "findings", "decisions")


def _changed_rows(connection: Connection, edited: list[int]) -> Iterator[str]:
    for setting, value in (("timezone", "UTC"), ("extra_float_digits", "1")):  # as the entries were written
        connection.execute(select(func.set_config(setting, value, True)))
    for table, key in SUBJECTS.items():
        query = text(_ROWS_AGAINST_ENTRIES.format(table=table, key=key, entries=_ENTRIES))
        for row in connection.execute(query, {"table": table, "edited": edited, "most": MOST_PROBLEMS}):
            fate = "has no history entry" if row.added else "was removed" if row.removed else "was edited"
            yield f"Row {row.key} of {table} {fate}."
    for photo_id in connection.scalars(text(_WRONG_STATUSES), {"edited": edited, "most": MOST_PROBLEMS}):
        yield f"Photo {photo_id} does not have the status that the history gives it."
    for face_id in connection.scalars(text(_WRONG_POINTERS), {"most": MOST_PROBLEMS}):
        yield f"Face {face_id} does not stand at its latest decision."
    for closing_id in connection.scalars(text(_WRONG_FILES), {"most": MOST_PROBLEMS}):
        yield f"The files of closing {closing_id} are not those that were signed."

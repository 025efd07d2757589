"""The history: every claim, finding, decision and change of a record, each hashed with the one before.

Triggers append to it in the transaction that makes the change, so nothing commits without its entry.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Select, cast, column, func, or_, select, table
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.basics.text import _
from endgrain.custody.common.naming import key_of
from endgrain.custody.common.paging import PAGE, Page, page_of
from endgrain.custody.common.problems import Outdated
from endgrain.custody.common.renames import earlier_names
from endgrain.custody.common.sql import newest_first, one_of
from endgrain.custody.common.words import NameKind
from endgrain.custody.history.wording import (
    CHANGES,
    CLOSINGS,
    NOUNS,
    OUTCOMES,
    PROPOSALS,
    REGION_CLEARED,
    REGION_MARKED,
    VERDICTS,
)
from endgrain.db.actors import actor_of, is_host
from endgrain.db.custody_tables import history
from endgrain.db.database import AnyRow
from endgrain.db.job_tables import history_backlog


class Entry(BaseModel):
    number: int
    at: str
    who: str | None
    why: str | None = None
    subject: str
    key: str
    change: str
    row: dict[str, Any]
    text: str
    """The entry as it was hashed: `hash` is the SHA-256 of `previous` followed by this."""
    previous: str
    hash: str

    @property
    def summary(self) -> str:
        row = self.row
        if self.subject == "outcomes":
            return _(OUTCOMES[row["status"]]) % {"photo": self.key}
        if self.subject == "decisions":
            return _(VERDICTS[row["verdict"]]) % row
        if self.subject == "findings":
            return _("Faces %(first_face_id)s and %(second_face_id)s score %(score).1f") % row
        if self.subject == "dimensions":
            return _("Dimensions given for photo %(photo_id)s") % row
        if self.subject == "setups":
            return _("Settings saved")
        if self.subject == "proposals":
            return _(PROPOSALS[row["state"]]) % row
        if self.subject == "closings":
            return _(CLOSINGS[row["action"]]) % row
        if self.subject == "camera_regions":
            return _(REGION_MARKED if row["region"] else REGION_CLEARED) % row
        if self.subject == "renames":
            return _("%(name)s is now %(new_name)s") % row
        is_correction = self.subject == "photos" and self.change == "update"
        change = _correction(row) if is_correction else row.get("action", self.change)
        noun = _(NOUNS.get("staff" if row.get("issuer") else self.subject, self.subject))
        return f"{noun} {row.get('name', self.key)} {_(CHANGES.get(change, change))}"


def act_as(connection: Connection, who: str, why: str | None = None) -> None:
    """Name the author of this transaction's changes, and the reason if there is one."""
    given = {"endgrain.who": who, "endgrain.why": why or ""}
    connection.execute(select(*(func.set_config(*each, True) for each in given.items())))


def act_as_endgrain(connection: Connection) -> None:
    """For what follows by itself. It leaves an author who is already named."""
    author = func.coalesce(func.nullif(func.current_setting("endgrain.who", True), ""), "endgrain")
    connection.execute(select(func.set_config("endgrain.who", author, True)))


def author_and_reason(connection: Connection) -> tuple[str, str | None]:
    """As `act_as` gave them."""
    who, why = connection.execute(
        select(*(func.current_setting(f"endgrain.{each}", True) for each in ("who", "why")))
    ).one()
    return who or "endgrain", why or None


def refuse_outdated(connection: Connection, subject: str, keys: Iterable[object], noun: str) -> None:
    """If one of these has changed since the actor read it."""
    if (last_seen := actor_of(connection).last_seen) is None:
        return
    changed = list(map(str, keys))
    newer = select(history).where(
        history.c.subject == subject, one_of(history.c.key, changed), history.c.number > last_seen
    )
    waiting = select(history_backlog).where(
        history_backlog.c.subject == subject, one_of(history_backlog.c.key, changed)
    )
    if connection.scalar(select(newer.exists() | waiting.exists())):
        raise Outdated(f"The {noun} has changed since you loaded it, so nothing is saved. Load it again.")


def head(connection: Connection) -> tuple[int, str]:
    """The latest entry's number and hash, which vouch for all before it."""
    row = connection.execute(select(history).order_by(history.c.number.desc()).limit(1)).one_or_none()
    return (row.number, row.hash) if row else (0, "")


def anchor_now(connection: Connection) -> str:
    return ":".join(map(str, head(connection)))


def list_history(
    connection: Connection, after: str | None = None, limit: int = PAGE, *which: ColumnElement[bool]
) -> Page[Entry]:
    """Newest first."""
    rows = connection.execute(
        newest_first(_entries(connection).where(*which), history.c.number, after, limit)
    )
    return page_of(rows.all(), limit, lambda row: row.number, _entry)


def entries_about(connection: Connection, keys: Mapping[str, Collection[object]]) -> list[Entry]:
    """Oldest first."""
    rows = connection.execute(_entries(connection).where(is_about(connection, keys)))
    return sorted(map(_entry, rows), key=lambda entry: entry.number)


def is_about(connection: Connection, keys: Mapping[str, Collection[object]]) -> ColumnElement[bool]:
    """One of the given keys of its subject. A site or a delivery is also known by its earlier names."""
    own = key_of(actor_of(connection).organisation, "")  # entries have names as they are stored

    def has_key(subject: str, each: Iterable[object]) -> ColumnElement[bool]:
        stored = (f"{start}{key}" for key in each for start in {"", own})
        return (history.c.subject == subject) & one_of(history.c.key, stored)

    record_id = cast(history.c.entry, JSONB)["row"]["id"].as_string()
    earlier = [
        has_key(subject, [each.name]) & (func.coalesce(record_id, str(each.record_id)) == str(each.record_id))
        for subject, kind in (("sites", NameKind.SITE), ("deliveries", NameKind.DELIVERY))
        for name in keys.get(subject, ())
        for each in earlier_names(connection, kind, str(name))
    ]
    return or_(*(has_key(*each) for each in keys.items()), *earlier)


def _correction(row: Mapping[str, Any]) -> str:
    return "erased" if row["erased_sha256"] else "withdrawn" if row["is_withdrawn"] else "amended"


def _entries(connection: Connection) -> Select[*tuple[Any, ...]]:
    chain = "history" if is_host(connection) else "history_hashes"
    before = table(chain, column("number"), column("hash")).alias("before")
    previous = select(before.c.hash).where(before.c.number == history.c.number - 1).scalar_subquery()
    return select(history, func.coalesce(previous, "").label("previous"))


def _entry(row: AnyRow) -> Entry:
    return Entry(**json.loads(row.entry), text=row.entry, previous=row.previous, hash=row.hash)

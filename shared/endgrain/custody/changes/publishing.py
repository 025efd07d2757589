"""Keeping the list of changes.

Triggers note which answers may have changed. One publisher at a time takes the notes that are committed, and
numbers the answers that differ from the stored ones. So the numbers rise in the order in which readers can
see them, whatever the order in which the changes themselves were committed.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import nullcontext
from contextvars import Context
from datetime import UTC, datetime

from sqlalchemy import Connection, Text, cast, delete, exists, func, select, union
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import HOST
from endgrain.custody.changes.items import Change, Changes, ChangeType, Current, Item, Kind
from endgrain.custody.changes.logs import current_logs, log_now
from endgrain.custody.changes.records import current_deliveries, current_sites, record_now
from endgrain.custody.common.sql import one_of
from endgrain.custody.reports.accounts import balance
from endgrain.db.actors import Actor, actor_of, is_host
from endgrain.db.change_tables import changes, stale_answers
from endgrain.db.custody_tables import accounts, deliveries, log_cards, organisations, party_cards, sites
from endgrain.db.database import AnyRow, Database, among
from endgrain.db.locks import Lock, hold, try_hold

AT_ONCE = 500
CURRENT: dict[Kind, Callable[[Connection, Collection[str]], Iterator[Current]]] = {
    Kind.SITE: current_sites,
    Kind.DELIVERY: current_deliveries,
    Kind.LOG: current_logs,
}
_KEYS = {Kind.SITE: sites.c.id, Kind.DELIVERY: deliveries.c.id, Kind.LOG: log_cards.c.log}
_IS_STALE = select(exists().select_from(stale_answers))
_oldest = select(stale_answers.c.fact).order_by(stale_answers.c.id).limit(AT_ONCE)
_TAKE = delete(stale_answers).where(stale_answers.c.fact.in_(_oldest)).returning(stale_answers)
"""With their later notes too, since an import notes its site once for each row."""
_new = insert(changes)
_SAVE = _new.on_conflict_do_update(
    index_elements=changes.primary_key,
    set_={each.name: _new.excluded[each.name] for each in changes.c if not each.primary_key},
)
Differing = tuple[str, Current]
"""With the organisation that is told."""


def changes_after(connection: Connection, after: int, limit: int) -> Changes:
    own = select(changes).where(changes.c.organisation == actor_of(connection).organisation)
    rows = connection.execute(own.where(changes.c.sequence > after).order_by(changes.c.sequence).limit(limit))
    items = [Change(**row.item, sequence=row.sequence, changed_at=row.changed_at) for row in rows]
    return Changes(items=items, next=items[-1].sequence if items else after)


def publish(database: Database, seconds: float = float("inf")) -> None:
    """All that has changed so far, or what can be done in that time."""
    balance(database)
    deadline = time.monotonic() + seconds
    while publish_some(database) and time.monotonic() < deadline:
        pass


def publish_some(database: Database, may_wait: bool = True) -> bool:
    """Returns whether there may be more."""
    database = database.acting_as(Actor())
    with database.transaction() as connection:
        if not connection.scalar(_IS_STALE) or not (may_wait or try_hold(connection, Lock.CHANGES)):
            return False
        hold(connection, Lock.CHANGES)
        notes, keys = sorted(connection.execute(_TAKE)), defaultdict(list)
        for kind, _, key in dict.fromkeys(note.fact.partition(":") for note in notes):
            keys[Kind(kind)].append(key)
        _save(connection, list(_differing(database, connection, keys)))
        return len(notes) >= AT_ONCE


def publish_later(connection: Connection) -> None:
    """Has every answer compared anew."""
    for kind, key in _KEYS.items():
        connection.execute(insert(stale_answers).from_select(["fact"], select(f"{kind}:" + cast(key, Text))))


def untold_changes(database: Database) -> list[str]:
    """The answers that differ from those in the list, though nothing is noted for them."""
    publish(database)
    found, database = set(), database.acting_as(Actor())
    with database.connect() as connection:
        for kind, key in _KEYS.items():
            told = select(changes.c.key).where(
                changes.c.kind == kind, changes.c.item["answer"].astext.is_not(None)
            )
            every = union(select(cast(key, Text)), told).execution_options(yield_per=AT_ONCE)
            for page in connection.scalars(every).partitions():
                if any(_differing(database, connection, {kind: page})):  # perhaps it has only just changed
                    publish(database)
                    found |= {
                        f"{kind} {each.item.name or each.item.id}"
                        for _, each in _differing(database, connection, {kind: page})
                        if not _is_noted(connection, each.item)
                    }
    return sorted(found)


def _is_noted(connection: Connection, item: Item) -> bool:
    return bool(connection.scalar(select(exists().where(stale_answers.c.fact == f"{item.kind}:{item.id}"))))


def _differing(
    database: Database, connection: Connection, keys: Mapping[Kind, Collection[str]]
) -> Iterator[Differing]:
    for kind, own in keys.items():
        stored: dict[str, dict[str, AnyRow]] = defaultdict(dict)
        told = select(
            *changes.c["organisation", "key", "digest"], changes.c.item["name"].astext.label("name")
        )
        for row in connection.execute(told.where(changes.c.kind == kind, one_of(changes.c.key, own))):
            stored[row.organisation][row.key] = row
        for reader in sorted({HOST, *stored, *_readers(connection, kind, own)}):
            confined = database.acting_as(Actor(organisation=reader))
            with nullcontext(connection) if reader == HOST else confined.snapshot() as seen:
                found = Context().run(_current, seen, kind, own, stored[reader])  # in English
            yield from (
                (reader, each)
                for key, each in found.items()
                if key not in stored[reader] or stored[reader][key].digest != each.digest
            )


def _readers(connection: Connection, kind: Kind, keys: Collection[str]) -> Collection[str]:
    """The organisations that may see some of these. Their own views decide."""
    if kind is Kind.LOG:
        query = select(party_cards.c.organisation).where(one_of(party_cards.c.log, keys))
    elif kind is Kind.DELIVERY:
        query = select(accounts.c.organisation).where(among(accounts.c.delivery_id, map(int, keys)))
    else:
        owners = select(sites.c.organisation).where(among(sites.c.id, map(int, keys)))
        query = select(organisations.c.name).where(
            organisations.c.receives | organisations.c.name.in_(owners)
        )
    return connection.scalars(query.distinct()).all()


def _current(
    connection: Connection, kind: Kind, keys: Collection[str], stored: Mapping[str, AnyRow]
) -> dict[str, Current]:
    living = {str(each.item.id): each for each in CURRENT[kind](connection, keys)}
    found = {key: living[key] for key in keys if key in living}
    for key in keys:
        # The host may have a short-lived log's id from the line's answer, or from a photo's result.
        if key not in living and (key in stored or (kind is Kind.LOG and is_host(connection))):
            found[key] = Current(_gone(connection, kind, key, stored[key].name if key in stored else None))
    return found


def _gone(connection: Connection, kind: Kind, key: str, name: str | None) -> Item:
    into = log_now(connection, key) if kind is Kind.LOG else record_now(connection, kind, int(key))
    into = None if into == key else into
    change = ChangeType.MERGED if into else ChangeType.REMOVED
    return Item(
        kind=kind, id=key if kind is Kind.LOG else int(key), name=name, change=change, merged_into=into
    )


def _save(connection: Connection, differing: list[Differing]) -> None:
    """Numbers follow the clock, so that after a restore none is given out twice."""
    if not differing:
        return
    now, last = datetime.now(UTC), connection.scalar(select(func.max(changes.c.sequence))) or 0
    differing.sort(key=lambda each: each[1].item.answer is None)  # a merge comes after what it leads to
    rows = [
        {
            "kind": each.item.kind,
            "key": str(each.item.id),
            "organisation": reader,
            "sequence": sequence,
            "changed_at": now,
            "item": each.item.model_dump(mode="json"),
            "digest": each.digest,
        }
        for sequence, (reader, each) in enumerate(differing, max(last + 1, int(now.timestamp() * 1e6)))
    ]
    connection.execute(_SAVE, rows)

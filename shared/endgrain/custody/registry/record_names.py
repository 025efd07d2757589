"""The names in records as they are stored. Those that a record mentions are as a rule its owner's."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, Table

from endgrain.basics.domain import HOST
from endgrain.basics.text import folded
from endgrain.custody.common.naming import Names
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.custody.common.words import NameKind
from endgrain.custody.registry.bulk import bulk_of
from endgrain.db.custody_tables import deliveries, sites

Fields = dict[str, Any]

MENTIONS = {"site": NameKind.SITE, "sent_from": NameKind.SITE, "tag": NameKind.TAG, "parent": NameKind.TAG}


def lines_of(delivery: Fields) -> list[Fields]:
    return [*(delivery.get("declared") or ()), *(delivery.get("lots") or ())]


def with_stored_names(connection: Connection, table: Table, given: Iterable[Fields]) -> list[Fields]:
    [key] = table.primary_key.columns.keys()
    own_kind = NameKind.SITE if table is sites else NameKind.DELIVERY if table is deliveries else NameKind.TAG
    names, rows = Names(connection), list(given)
    places: dict[NameKind, list[tuple[Fields, str]]] = defaultdict(list)
    followed = cache(partial(names.followed, NameKind.SITE))
    for row in rows:
        row[key] = names.intended(row[key], _owner(names, row.pop("organisation", None)))
        places[own_kind].append((row, key))
        owner = names.owners.of(row[key])
        for part in (row, *lines_of(row)):
            for field, kind in MENTIONS.items():
                if part.get(field) and (part is not row or field != key):
                    is_paper = table is deliveries
                    part[field] = (
                        names.referred(kind, part[field], owner)
                        if is_paper
                        else names.intended(part[field], owner)
                    )
                    part[field] = followed(part[field]) if kind is NameKind.SITE else part[field]
                    places[kind].append((part, field))
        if owner != HOST and row.get("parent") and names.owners.of(row["parent"]) != owner:
            raise Conflict(f"{row[key]} cannot be cut from another organisation's {row['parent']}.")
    bulk = bulk_of(connection)
    for kind, own in places.items():
        keys = [part[field] for part, field in own]
        stored = bulk.all_stored(names, kind, keys) if bulk else names.all_stored(kind, keys)
        for part, field in own:
            part[field] = stored[part[field]]
    return rows


def _owner(names: Names, given: str | None) -> str | None:
    if given is None or folded(given) == folded(names.me):
        return None
    if names.me != HOST:
        raise Forbidden("Only the host can keep another organisation's records.")
    if (owner := names.owners.by_folded_name.get(folded(given))) is None:
        raise NotFound(f"There is no organisation named {given}.")
    return owner

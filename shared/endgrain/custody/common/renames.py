"""What sites and deliveries used to be called. A record keeps its id, and a former name leads to it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from endgrain.basics.text import folded
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import NameKind
from endgrain.db.custody_tables import renames
from endgrain.db.database import AnyRow


class Renames:
    """Those since some time. They turn a name of that time into today's."""

    def __init__(self, connection: Connection, since: datetime) -> None:
        later = select(renames).where(renames.c.renamed_at >= since).order_by(renames.c.id)
        self._rows = connection.execute(later).all()

    def today(self, kind: NameKind, name: str) -> str:
        return next((row.new_name for row in reversed(list(self._steps(kind, name)))), name)

    def was_merged(self, kind: NameKind, name: str) -> bool:
        return any(row.is_merge for row in self._steps(kind, name))

    def in_record(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A record's fields, with today's names for the sites that it mentions."""
        record = deepcopy(dict(fields))
        for part in (record, *(record.get("declared") or ()), *(record.get("lots") or ())):
            for field in ("site", "sent_from"):
                if part.get(field):
                    part[field] = self.today(NameKind.SITE, part[field])
        return record

    def _steps(self, kind: NameKind, name: str) -> Iterator[AnyRow]:
        for row in self._rows:
            if (row.kind, row.name) == (kind, name):
                name = row.new_name
                yield row


def formerly_named(connection: Connection, kind: NameKind, typed: str) -> Sequence[AnyRow]:
    """Each organisation's latest rename away from this name, with or without an owner before it."""
    plain = {folded(part) for part in (typed, typed.partition("/")[2])}
    query = select(renames).where(renames.c.kind == kind, one_of(renames.c.folded, plain))
    rows = connection.execute(query.order_by(renames.c.id))
    return list({(row.organisation, row.folded): row for row in rows}.values())


def name_today(connection: Connection, rename: AnyRow) -> str:
    return Renames(connection, rename.renamed_at).today(NameKind(rename.kind), rename.name)


def earlier_names(connection: Connection, kind: NameKind, name: str) -> list[AnyRow]:
    """The renames and merges that led to this name."""
    found: dict[int, AnyRow] = {}
    names = {name}
    while names:
        query = select(renames).where(renames.c.kind == kind, one_of(renames.c.new_name, names))
        rows = [row for row in connection.execute(query) if row.id not in found]
        found |= {row.id: row for row in rows}
        names = {row.name for row in rows}
    return [row for _, row in sorted(found.items()) if name_today(connection, row) == name]

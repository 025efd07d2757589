"""Whose a site, delivery or tag is, and how its name is spelled.

A name is unique within its owner. The host's are stored as they are, and another organisation's after its own
name and a slash: `Nordskog/101`. That organisation sees and types `101`. Letter case and stray spaces do not
count, and a name keeps the spelling that it was first given.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Select, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import HOST
from endgrain.basics.text import folded
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.renames import formerly_named, name_today
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import NameKind
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, log_terms, names, organisations, sites, tagged_logs
from endgrain.db.database import AnyRow
from endgrain.db.locks import Lock, hold


def key_of(owner: str, name: str) -> str:
    return name if owner == HOST else f"{owner}/{name}"


class Owners:
    """Reads the organisations only if a name may be one's."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def by_folded_name(self) -> dict[str, str]:
        return {folded(name): name for name in self._connection.scalars(select(organisations.c.name))}

    def of(self, key: str) -> str:
        first, slash, _ = key.partition("/")
        return first if slash and self.by_folded_name.get(folded(first)) == first else HOST

    def own_name(self, key: str) -> str:
        return key.removeprefix(key_of(self.of(key), ""))

    def shown_to(self, viewer: str, key: str) -> str:
        owner = self.of(key)
        return self.own_name(key) if owner == viewer else f"{HOST}/{key}" if owner == HOST else key


class Names:
    """Turns the names in a change into stored ones, and registers those that are new."""

    def __init__(self, connection: Connection, organisation: str | None = None) -> None:
        self._connection, self.owners = connection, Owners(connection)
        self.me = organisation or actor_of(connection).organisation
        self.added: set[tuple[NameKind, str]] = set()

    def intended(self, typed: str, owner: str | None = None) -> str:
        """Only the host can write under another's name: by putting it first, or as the `owner`."""
        first, slash, rest = typed.partition("/")
        named = self.owners.by_folded_name.get(folded(first)) if slash and rest.strip() else None
        if named and self.me in (HOST, named):
            return key_of(named, rest.strip())
        return key_of(owner if owner and self.me == HOST else self.me, typed)

    def referred(self, kind: NameKind, typed: str, owner: str | None = None) -> str:
        """Like `intended`, but one who sells on may name the sites and tags of those that it buys from."""
        if self.me != HOST and "/" in typed:
            as_host = Names(self._connection, HOST).intended(typed)
            if kind is NameKind.TAG and self.owners.of(as_host) in self._sellers - {HOST}:
                return as_host  # its forest photo may come later
            for row in self._connection.execute(_alike(kind, typed)).all():
                if row.organisation in self._sellers and _is_written_out(row, typed):
                    return str(row.name)
        return self.intended(typed, owner)

    def received(self, typed: str, may_ask: bool) -> str:
        """A receiver's own delivery, or else the one of that name that is on its way to it."""
        if not (found := _meant(self._coming(typed), typed, self.me)):
            self.wait_for_others()  # a supplier may be naming it just now
            found = _meant(self._coming(typed), typed, self.me)
        if len(found) > 1 and may_ask:
            raise _ambiguous(NameKind.DELIVERY, typed, found)
        return found[0] if len(found) == 1 else self.stored(NameKind.DELIVERY, self.intended(typed))

    def known(self, kind: NameKind, typed: str) -> str:
        """For the host: as in a question, so the owner may be left out."""
        return name_meant(self._connection, kind, typed)

    def followed(self, kind: NameKind, key: str) -> str:
        """Today's name for a stored one, unless a new record has taken that since it was given up."""
        for rename in formerly_named(self._connection, kind, key):
            if (rename.organisation, rename.folded) == (
                self.owners.of(key),
                folded(self.owners.own_name(key)),
            ):
                is_taken = (rename.organisation, rename.folded) in self._known(kind, [("", rename.folded)])
                today = None if is_taken else _still_named(self._connection, rename)
                if today and (self.me == HOST or self.owners.of(today) == rename.organisation):
                    return today
        return key

    def renamed_after(self, typed: str, time: datetime) -> str | None:
        """Today's name for a delivery that went by this one at that time. A later load may use it anew."""
        then = [
            row for row in formerly_named(self._connection, NameKind.DELIVERY, typed) if row.renamed_at > time
        ]
        meant = _meant(then, typed, self.me)
        today = {_still_named(self._connection, row) for row in then if row.name in meant}
        ours = {key for key in today if key and key in (row.name for row in self._coming(key))}
        return ours.pop() if len(ours) == 1 and not self._coming(typed) else None

    def on_their_way(self, name: str) -> list[str]:
        """Other organisations' deliveries of this name."""
        return _meant([row for row in self._coming(name) if row.organisation != self.me], name, self.me)

    def wait_for_others(self) -> None:
        """No other transaction adds a name until this one ends."""
        hold(self._connection, Lock.NAMES)

    def shown(self, key: str) -> str:
        return key if self.me == HOST else self.owners.shown_to(self.me, key)

    def stored(self, kind: NameKind, key: str) -> str:
        return self.all_stored(kind, [key])[key]

    def all_stored(self, kind: NameKind, keys: Iterable[str], registers: bool = True) -> dict[str, str]:
        """Unless it `registers` the new names, it only says how they would be spelled."""
        wanted = {key: (self.owners.of(key), folded(self.owners.own_name(key))) for key in keys}
        known = self._known(kind, wanted.values())
        if any(each not in known for each in wanted.values()):
            if registers:
                self.wait_for_others()
            known, new = self._known(kind, wanted.values()), []
            for key, (owner, plain) in wanted.items():
                if (owner, plain) not in known:
                    known[owner, plain] = [key]
                    new.append({"kind": kind, "name": key, "organisation": owner, "folded": plain})
            if new and registers:
                self.added.update((kind, each["name"]) for each in new)
                self._connection.execute(insert(names), new)
        return {key: key if key in known[each] else known[each][0] for key, each in wanted.items()}

    def _known(self, kind: NameKind, wanted: Collection[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
        query = select(names).where(
            names.c.kind == kind, one_of(names.c.folded, {plain for _, plain in wanted})
        )
        known = defaultdict(list)
        for row in sorted(self._connection.execute(query)) if wanted else ():
            known[row.organisation, row.folded].append(row.name)
        return dict(known)

    def _coming(self, typed: str) -> Sequence[AnyRow]:
        """Their names are held, so that none is taken over while a photo is being filed under it."""
        receiver = select(deliveries.c.receiver).where(deliveries.c.name == names.c.name).scalar_subquery()
        query = _alike(NameKind.DELIVERY, typed).where(
            (names.c.organisation == self.me) | (func.coalesce(receiver, HOST) == self.me)
        )
        return self._connection.execute(query.with_for_update(read=True, key_share=True)).all()

    @cached_property
    def _sellers(self) -> set[str]:
        query = select(deliveries.c.organisation).where(deliveries.c.receiver == self.me).distinct()
        return set(self._connection.scalars(query))


def name_meant(connection: Connection, kind: NameKind, typed: str) -> str:
    """For a question: one's own name, or else the only such name that one can see. It may be unknown."""
    found = names_meant(connection, kind, typed)
    if len(found) > 1:
        raise _ambiguous(kind, typed, found)
    return found[0] if found else typed


def names_meant(connection: Connection, kind: NameKind, typed: str) -> list[str]:
    rows, me = connection.execute(_alike(kind, typed)).all(), actor_of(connection).organisation
    if not _meant(rows, typed, me):
        former = formerly_named(connection, kind, typed)
        meant = _meant(former, typed, me)
        return sorted(
            set(filter(None, (_still_named(connection, row) for row in former if row.name in meant)))
        )
    if len({row.organisation for row in rows}) > 1:
        rows = [row for row in rows if _is_written_out(row, typed) or _is_used(connection, row)] or rows
    return _meant(rows, typed, me)


def collisions(connection: Connection) -> list[tuple[NameKind, list[str]]]:
    """Names that were stored as two before case stopped counting. They stay apart until they are merged."""
    query = (
        select(names.c.kind, func.array_agg(names.c.name))
        .group_by(*names.c["kind", "organisation", "folded"])
        .having(func.count() > 1)
    )
    return sorted((NameKind(kind), sorted(alike)) for kind, alike in connection.execute(query))


def _still_named(connection: Connection, rename: AnyRow) -> str | None:
    """None if the record has been deleted since."""
    today = name_today(connection, rename)
    is_named = exists().where(names.c.kind == rename.kind, names.c.name == today)
    return today if connection.scalar(select(is_named)) else None


def _alike(kind: NameKind, typed: str) -> Select[*tuple[Any, ...]]:
    plain = {folded(part) for part in (typed, typed.partition("/")[2])}
    return select(names).where(names.c.kind == kind, one_of(names.c.folded, plain)).order_by(names.c.name)


def _is_used(connection: Connection, row: AnyRow) -> bool:
    """A site that only a mill's photo names, or a tag that no log has, must not hide another's."""
    if row.kind == NameKind.SITE:
        return bool(connection.scalar(select(exists().where(sites.c.name == row.name))))
    is_tagged = exists().where(log_terms.c.term == Term.TAG.of(row.name))
    has_record = exists().where((tagged_logs.c.tag == row.name) | (tagged_logs.c.parent == row.name))
    return row.kind == NameKind.DELIVERY or bool(connection.scalar(select(is_tagged | has_record)))


def _meant(rows: Sequence[AnyRow], typed: str, me: str) -> list[str]:
    bare = [row for row in rows if row.folded == folded(typed)]
    own = [row for row in bare if row.organisation == me]
    exact = [row for row in rows if row.name == typed and (row in own or row not in bare)]
    written_out = [row for row in rows if _is_written_out(row, typed)]
    return [row.name for row in exact or own[:1] or written_out[:1] or bare]


def _is_written_out(row: AnyRow, typed: str) -> bool:
    first, _, rest = typed.partition("/")
    return (folded(first), folded(rest)) == (folded(row.organisation), row.folded)


def _ambiguous(kind: NameKind, typed: str, found: Sequence[str]) -> Conflict:
    return Conflict(f"More than one {kind} is named {typed}. Say which: {' or '.join(found[:10])}.")

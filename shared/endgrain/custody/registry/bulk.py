"""A change to many records at once, such as an import. The registry finds it on the connection."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import Connection

from endgrain.custody.common.naming import Names
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.adopting import adopt_all
from endgrain.custody.corrections.unused import forget_unused
from endgrain.db.database import Database

NAMES_AT_ONCE = 500


@dataclass
class Bulk:
    database: Database
    is_dry_run: bool = False
    """It is judged like any other, and nothing is written or locked."""
    receivers: dict[str, str] = field(default_factory=dict)
    """By delivery, for those that it addresses."""
    _deliveries: set[str] = field(default_factory=set)
    _reserved: list[tuple[NameKind, list[str]]] = field(default_factory=list)

    def all_stored(self, names: Names, kind: NameKind, keys: Collection[str]) -> dict[str, str]:
        """Like `Names.all_stored`, but a photo with a new name waits only for a moment.

        A delivery's name says that wood is on its way, so it is not reserved, but left to `name_deliveries`.
        """
        if not self.is_dry_run and kind is not NameKind.DELIVERY:
            return self._reserve(kind, keys)
        stored = names.all_stored(kind, keys, registers=False)
        if kind is NameKind.DELIVERY:
            self._deliveries.update(stored.values())
        return stored

    def name_deliveries(self, connection: Connection) -> bool:
        """Just before the commit. False if a photo has given one of them another spelling meanwhile."""
        stored = Names(connection).all_stored(NameKind.DELIVERY, sorted(self._deliveries))
        if any(key != spelled for key, spelled in stored.items()):
            return False
        adopt_all(connection, self.receivers)
        return True

    def _reserve(self, kind: NameKind, keys: Collection[str]) -> dict[str, str]:
        stored, ordered = dict[str, str](), list(dict.fromkeys(keys))
        for start in range(0, len(ordered), NAMES_AT_ONCE):
            with self.database.transaction() as connection:
                names = Names(connection)
                stored |= names.all_stored(kind, ordered[start : start + NAMES_AT_ONCE])
            self._reserved.append((kind, [key for _, key in names.added]))
        return stored

    def release(self) -> None:
        """For a change that was not made."""
        for kind, keys in self._reserved:
            with self.database.transaction() as connection:
                forget_unused(connection, kind, keys)


def bulk_of(connection: Connection) -> Bulk | None:
    bulk: Bulk | None = connection.get_execution_options().get("bulk")
    return bulk


def is_dry_run(connection: Connection) -> bool:
    return (bulk := bulk_of(connection)) is not None and bulk.is_dry_run

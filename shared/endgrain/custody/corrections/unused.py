"""A name lasts for as long as something uses it, so a corrected mistake leaves no empty site behind."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, or_, select

from endgrain.custody.common.sql import one_of, texts
from endgrain.custody.common.words import NameKind
from endgrain.db.closing_tables import is_closed
from endgrain.db.custody_tables import deliveries, given_columns, names, sites, tagged_logs, unloadings
from endgrain.db.tables import leaves, photos

RECORDS = {NameKind.SITE: sites, NameKind.DELIVERY: deliveries, NameKind.TAG: tagged_logs}


def in_use(
    connection: Connection, kind: NameKind, keys: Collection[str], at_any_stage: bool = False
) -> set[str]:
    """Those that another record names, or a photo that is not withdrawn."""
    key = func.unnest(texts(keys)).column_valued("key")

    def listed(lines: ColumnElement[Any]) -> ColumnElement[bool]:
        return exists().where(
            lines.contains(func.jsonb_build_array(func.jsonb_build_object(kind.value, key)))
        )

    columns = {
        NameKind.SITE: (deliveries.c.site, tagged_logs.c.site, leaves.c.site),
        NameKind.DELIVERY: (unloadings.c.delivery,),
        NameKind.TAG: (tagged_logs.c.parent,),
    }[kind]
    lists = {NameKind.SITE: ("declared", "lots"), NameKind.DELIVERY: (), NameKind.TAG: ("declared",)}[kind]
    by_photo = [photos.c[kind] == key, ~photos.c.is_withdrawn]
    if kind is NameKind.SITE and not at_any_stage:
        by_photo.append(photos.c.stage == "forest")  # a mill's name makes no harvest site
    uses = [
        exists().where(*by_photo),
        *(exists().where(column == key) for column in columns),
        *(listed(deliveries.c[name]) for name in lists),
    ]
    if kind is NameKind.DELIVERY:  # a signed version knows it by its id
        uses.append(exists().where(deliveries.c.name == key, is_closed(deliveries.c.id)))
    return set(connection.scalars(select(key).where(or_(*uses)))) if keys else set()


def forget_unused(connection: Connection, kind: NameKind, keys: Collection[str]) -> None:
    """Their records go only if they are empty."""
    table = RECORDS[kind]
    [key] = table.primary_key
    if not (unused := set(keys) - in_use(connection, kind, keys)):
        return
    if kind is not NameKind.TAG:  # a tag has a record only if a person gave it one
        connection.execute(delete(table).where(one_of(key, unused), is_empty(table)))
    unused -= in_use(connection, kind, unused, at_any_stage=True)
    has_record = exists().where(key == names.c.name)
    connection.execute(delete(names).where(names.c.kind == kind, one_of(names.c.name, unused), ~has_record))


def is_empty(table: Table) -> ColumnElement[bool]:
    given = [column for column in given_columns(table) if not column.primary_key]
    return func.num_nonnulls(*given) == 0

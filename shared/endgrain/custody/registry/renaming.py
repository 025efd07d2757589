"""Renaming, merging and deleting sites and deliveries. Photos and other records follow."""

from copy import deepcopy

from sqlalchemy import Connection, delete, exists, select, update

from endgrain.basics.domain import HOST, Stage
from endgrain.basics.text import folded
from endgrain.custody.common.naming import Names, name_meant
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.claims import change_photos, move_to_delivery
from endgrain.custody.corrections.unused import RECORDS, forget_unused, in_use
from endgrain.custody.history.entries import refuse_outdated
from endgrain.custody.registry.catalogue import Change, Fields, apply, held_records, is_attested
from endgrain.custody.registry.record_names import lines_of
from endgrain.db.custody_tables import deliveries, names, tagged_logs, unloadings
from endgrain.db.tables import leaves, photos

OF_THE_PLOT = ("plot", "parcels", "area_ha")


def rename(connection: Connection, kind: NameKind, name: str, new_name: str) -> str:
    """Returns the new name. Call each of these inside `writing`."""
    used = Names(connection)
    old = _own_record(connection, used, kind, name)
    new = used.intended(new_name, used.owners.of(old))
    if new == old:
        return used.shown(new)
    connection.execute(
        delete(names).where(names.c.kind == kind, names.c.name == old)
    )  # so it can be respelled
    if (stored := used.stored(kind, new)) != new or held_records(connection, RECORDS[kind], [new]):
        raise Conflict(
            f"There is already a {kind} named {used.shown(stored)}. Merge the two, if they are one."
        )
    _move(connection, used, kind, old, new)
    return used.shown(new)


def merge(connection: Connection, kind: NameKind, name: str, into: str) -> str:
    """What the other's record lacks it takes from this one, and a delivery's lists are put together."""
    used = Names(connection)
    old, new = (_own_record(connection, used, kind, each) for each in (name, into))
    if new == old:
        raise Conflict(f"{name} and {into} are the same {kind}.")
    _move(connection, used, kind, old, new)
    return used.shown(new)


def remove(connection: Connection, kind: NameKind, name: str) -> None:
    key = _own_record(connection, Names(connection), kind, name)
    if in_use(connection, kind, [key]):
        raise Conflict(
            f"Photos or records still name {name}. Amend or withdraw them first, or merge it into another."
        )
    _replace(connection, kind, key, None)
    forget_unused(connection, kind, [key])


def _own_record(connection: Connection, used: Names, kind: NameKind, name: str) -> str:
    if used.me == HOST:
        key = name_meant(connection, kind, name)
    else:
        alike = select(names.c.name).where(names.c.kind == kind, names.c.organisation == used.me)
        plain = folded(used.owners.own_name(used.intended(name)))
        key = connection.scalar(alike.where(names.c.folded == plain)) or ""
    if not held_records(connection, RECORDS[kind], [key]):
        raise NotFound(f"There is no {kind} named {name}.")
    refuse_outdated(connection, RECORDS[kind].name, [key], kind)
    return key


def _move(connection: Connection, used: Names, kind: NameKind, old: str, new: str) -> None:
    owner, table = used.owners.of(old), RECORDS[kind]
    if kind is NameKind.DELIVERY and used.me != HOST and is_attested(connection, old):
        raise Forbidden(
            f"{used.owners.own_name(old)} has been received, so only the host can rename or merge it."
        )
    its_own = exists().where(photos.c[kind] == old, photos.c.organisation == owner)
    if HOST != owner != used.owners.of(new) and connection.scalar(select(its_own)):
        raise Conflict(f"{owner} has sent photos for {old}, so it cannot become another organisation's.")
    held = held_records(connection, table, [old, new])
    merged = _merged(held[old], held.get(new, {})) | {"name": new}
    if table is deliveries and used.owners.of(new) != HOST:
        merged["receiver"] = merged["receiver"] or HOST
    _replace(connection, kind, old, None)
    _replace(connection, kind, new, merged, is_checked=kind is NameKind.SITE)
    if kind is NameKind.SITE:
        _repoint_records(connection, old, new)
        connection.execute(update(leaves).where(leaves.c.site == old).values(site=new))
    else:
        connection.execute(update(unloadings).where(unloadings.c.delivery == old).values(delivery=new))
    named = connection.execute(select(photos).where(photos.c[kind] == old).order_by(photos.c.id)).all()
    received = [photo for photo in named if kind is NameKind.DELIVERY and photo.stage != Stage.FOREST]
    move_to_delivery(connection, [(photo, new) for photo in received])
    others = [photo for photo in named if kind is NameKind.SITE or photo.stage == Stage.FOREST]
    change_photos(connection, [(photo, {kind.value: new}) for photo in others])
    forget_unused(connection, kind, [old])


def _merged(old: Fields, new: Fields) -> Fields:
    merged = old | {name: value for name, value in new.items() if value is not None}
    if new.get("plot"):
        merged |= {name: new[name] for name in OF_THE_PLOT}
    if old.get("declared") and new.get("declared"):
        merged["declared"] = list(
            {line["tag"]: line for line in (*_placed(old, "declared"), *new["declared"])}.values()
        )
    if old.get("lots") and new.get("lots"):
        merged["lots"] = [*new["lots"], *_placed(old, "lots")]
    return merged


def _placed(delivery: Fields, lines: str) -> list[Fields]:
    """With the site that their delivery gave them."""
    return [line | {"site": line.get("site") or delivery["site"]} for line in delivery[lines]]


def _replace(
    connection: Connection, kind: NameKind, key: str, after: Fields | None, is_checked: bool = True
) -> None:
    before = held_records(connection, RECORDS[kind], [key]).get(key)
    change = Change(table=RECORDS[kind].name, key=key, before=before, after=after)
    apply(connection, RECORDS[kind], [change], is_checked)


def _repoint_records(connection: Connection, old: str, new: str) -> None:
    line = [{"site": old}]
    papers = select(deliveries.c.name).where(
        (deliveries.c.site == old)
        | (deliveries.c.sent_from == old)
        | deliveries.c.declared.contains(line)
        | deliveries.c.lots.contains(line)
    )
    for table, keys in (
        (deliveries, papers),
        (tagged_logs, select(tagged_logs.c.tag).where(tagged_logs.c.site == old)),
    ):
        changes = []
        for key, before in held_records(connection, table, connection.scalars(keys)).items():
            after = deepcopy(before)
            for part in (after, *lines_of(after)):
                part.update({field: new for field in ("site", "sent_from") if part.get(field) == old})
            changes.append(Change(table=table.name, key=key, before=before, after=after))
        apply(connection, table, changes, is_checked=True)

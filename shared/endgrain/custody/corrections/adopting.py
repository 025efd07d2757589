"""A mill's photos may name a delivery before its supplier has said a word of it. Then the two become one."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from sqlalchemy import Connection, exists, func, select, update

from endgrain.basics.domain import HOST, Stage
from endgrain.basics.text import folded
from endgrain.custody.common.naming import Names, Owners
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.claims import move_to_delivery
from endgrain.custody.corrections.unused import forget_unused, is_empty
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.db.custody_tables import deliveries, names, unloadings
from endgrain.db.tables import photos

AWAITED = timedelta(days=30)
"""Suppliers use their numbers again, so an older load of that name is another load."""


def adopt_for_new(connection: Connection, used: Names) -> None:
    for kind, key in sorted(used.added):
        if kind is NameKind.DELIVERY:
            adopt(connection, key, HOST)


def adopt_freed(connection: Connection, keys: Collection[str]) -> None:
    """These were their owners' own deliveries only for as long as a forest photo named them."""
    owners = Owners(connection)
    for key in sorted(keys):
        if len(found := Names(connection, owners.of(key)).on_their_way(owners.own_name(key))) == 1:
            adopt(connection, found[0], owners.of(key))


def adopt_all(connection: Connection, receivers: Mapping[str, str]) -> None:
    """`receivers` are by delivery. As a rule none is awaited, and one query tells that."""
    owners = Owners(connection)
    plain = {key: folded(owners.own_name(key)) for key in receivers}
    alike = select(*names.c["organisation", "folded"]).where(
        names.c.kind == NameKind.DELIVERY, one_of(names.c.folded, plain.values())
    )
    known = set(map(tuple, connection.execute(alike))) if receivers else set()
    for key, receiver in receivers.items():
        if owners.of(key) != receiver and (receiver, plain[key]) in known:
            adopt(connection, key, receiver)


def adopt(connection: Connection, delivery: str, receiver: str) -> None:
    """It takes over the receiver's own delivery of that name, if nothing but receipts has described that."""
    owners = Owners(connection)
    if owners.of(delivery) == receiver:
        return
    is_described = exists().where(deliveries.c.name == names.c.name, ~is_empty(deliveries))
    is_another = exists().where(
        photos.c.delivery == names.c.name,
        ~photos.c.is_withdrawn,
        (photos.c.stage == Stage.FOREST) | (photos.c.received_at < func.now() - AWAITED),
    )
    alike = select(names.c.name).where(
        names.c.kind == NameKind.DELIVERY,
        names.c.organisation == receiver,
        names.c.folded == folded(owners.own_name(delivery)),
        ~is_described,
        ~is_another,
    )
    for awaited in connection.scalars(alike.with_for_update()).all():  # it waits for photos on their way in
        act_as_endgrain(connection)
        connection.execute(
            update(unloadings).where(unloadings.c.delivery == awaited).values(delivery=delivery)
        )
        received = connection.execute(
            select(photos).where(photos.c.delivery == awaited, ~photos.c.is_withdrawn).order_by(photos.c.id)
        )
        move_to_delivery(connection, [(photo, delivery) for photo in received])
        forget_unused(connection, NameKind.DELIVERY, [awaited])

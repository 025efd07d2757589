"""A mill's photos may name a delivery before its supplier has said a word of it. Then the two become one."""

from datetime import timedelta

from sqlalchemy import Connection, exists, func, select, update

from endgrain.custody.common.naming import Names, Owners
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.claims import move_to_delivery
from endgrain.custody.corrections.unused import forget_unused, is_empty
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.db.records import deliveries, names, unloadings
from endgrain.db.tables import photos
from endgrain.domain import HOST, Stage
from endgrain.text import folded

AWAITED = timedelta(days=30)
"""Suppliers use their numbers again, so an older load of that name is another load."""


def adopt_for_new(connection: Connection, used: Names) -> None:
    for kind, key in sorted(used.added):
        if kind is NameKind.DELIVERY:
            adopt(connection, key, HOST)


def adopt(connection: Connection, delivery: str, receiver: str) -> None:
    """It takes over the receiver's own delivery of that name, if nothing but receipts has described that."""
    owners = Owners(connection)
    if owners.of(delivery) == receiver:
        return
    is_described = exists().where(deliveries.c.name == names.c.name, ~is_empty(deliveries))
    is_another = exists().where(
        photos.c.delivery == names.c.name,
        (photos.c.stage == Stage.FOREST) | (photos.c.received_at < func.now() - AWAITED),
    )
    alike = select(names.c.name).where(
        names.c.kind == NameKind.DELIVERY,
        names.c.organisation == receiver,
        names.c.folded == folded(owners.own_name(delivery)),
        ~is_described,
        ~is_another,
    )
    for awaited in connection.scalars(alike).all():
        act_as_endgrain(connection)
        connection.execute(
            update(unloadings).where(unloadings.c.delivery == awaited).values(delivery=delivery)
        )
        received = connection.execute(
            select(photos).where(photos.c.delivery == awaited).order_by(photos.c.id)
        )
        move_to_delivery(connection, [(photo, delivery) for photo in received])
        forget_unused(connection, NameKind.DELIVERY, [awaited])

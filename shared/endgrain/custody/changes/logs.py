"""A log's item: its card, with its volume, its records and its scan."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.changes.items import ChangeType, Current, Item, Kind
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import UNDELIVERED, Term
from endgrain.custody.common.words import VolumeSource
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.names import faces_named
from endgrain.custody.reports.accounts import undelivered_wood
from endgrain.custody.reports.wood import Wood
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import accounts, deliveries, tagged_logs
from endgrain.db.database import among
from endgrain.db.line_tables import line_logs
from endgrain.db.tables import decisions, faces

_RECORDED = ("tag", "site", "parent", "species", "length_cm", "diameter_mm", "volume_m3", "bark")
_SCANNED = ("id", "camera", "number", "length_cm", "diameter_mm")


def current_logs(connection: Connection, logs: Collection[str]) -> Iterator[Current]:
    cards = cards_of(connection, logs)
    wood, scans, earlier = _wood(connection, cards), _scans(connection, cards), _split_from(connection, cards)
    tags = {log: Term.END.values(card.terms) for log, card in cards.items()}
    tagged = select(*tagged_logs.c[_RECORDED]).where(
        one_of(tagged_logs.c.tag, (tag for own in tags.values() for tag in own))
    )
    records = {row["tag"]: dict(row) for row in connection.execute(tagged).mappings()}
    for log, card in cards.items():
        answer = card.model_dump(mode="json") | _figures(wood[log])
        answer |= {"records": [records[tag] for tag in tags[log] if tag in records], "line": scans.get(log)}
        change = ChangeType.SPLIT if log in earlier else ChangeType.CHANGED
        yield Current(Item(kind=Kind.LOG, id=log, change=change, split_from=earlier.get(log), answer=answer))


def log_now(connection: Connection, former: str) -> str | None:
    return next((seen.row.log for seen in faces_named(connection, former)), None)


def _figures(parts: list[Wood]) -> dict[str, Any]:
    """A share changes with every log that comes, so it is told only in its delivery's totals."""
    own = parts[0] if parts else Wood()
    species = {each.species for each in parts}  # a share of a mixed load is a part of each of its lots
    is_told = own.volume_m3 is not None and own.source is not VolumeSource.SHARE
    return {
        "is_counted": bool(parts),
        "species": own.species if len(species) == 1 else None,
        "volume_m3": own.volume_m3 if is_told else None,
        "bark": own.bark if is_told else None,
        "volume_source": own.source,
    }


def _wood(connection: Connection, cards: Mapping[str, LogCard]) -> Mapping[str, list[Wood]]:
    """As the totals count it: once for a log's two ends, and in one delivery."""
    names = {name for card in cards.values() for name in Term.RECEIVED.values(card.terms)}
    row = func.jsonb_array_elements(accounts.c.wood, type_=JSONB).column_valued("row", joins_implicitly=True)
    delivered = (
        select(row)
        .select_from(accounts.join(deliveries, deliveries.c.id == accounts.c.delivery_id))
        .where(accounts.c.organisation == actor_of(connection).organisation, one_of(deliveries.c.name, names))
        .where(one_of(row["log"].as_string(), cards))
        .order_by(accounts.c.delivery_id)
    )
    found = [Wood(**each) for each in connection.scalars(delivered)] if names else []
    if loose := {log: card for log, card in cards.items() if UNDELIVERED in card.terms}:
        others = {card.other_end or card.opposite_end for card in loose.values()} - loose.keys()
        ends = [*loose.values(), *cards_of(connection, others).values()]
        found += undelivered_wood(connection, [card for card in ends if UNDELIVERED in card.terms])
    by_log = defaultdict(list)
    for each in found:
        if each.log and each.is_received and not each.is_sold_on:
            by_log[each.log].append(each)
    return by_log


def _scans(connection: Connection, logs: Collection[str]) -> dict[str, dict[str, Any]]:
    """The latest of each."""
    query = (
        select(decisions.c.log, *line_logs.c[_SCANNED])
        .select_from(decided_faces.join(line_logs, line_logs.c.id == faces.c.line_log_id))
        .where(one_of(decisions.c.log, logs))
        .order_by(line_logs.c.id)
    )
    return {log: dict(zip(_SCANNED, values, strict=True)) for log, *values in connection.execute(query)}


def _split_from(connection: Connection, cards: Mapping[str, LogCard]) -> dict[str, str]:
    """The last id that a log's first face went by, of those that now lead elsewhere."""
    log_of, then = {card.face: log for log, card in cards.items()}, decisions.alias("then")
    query = (
        select(then.c.face_id, then.c.log, decisions.c.log.label("today"))
        .select_from(decided_faces.join(then, then.c.log == faces.c.own_log))
        .where(among(then.c.face_id, log_of))
        .order_by(then.c.id)
    )
    rows = connection.execute(query)
    return {log_of[row.face_id]: row.log for row in rows if log_of[row.face_id] not in (row.log, row.today)}

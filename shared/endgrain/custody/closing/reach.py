"""Which of a period's logs each photo and record bears on, and when they were received."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, func, select

from endgrain.basics.domain import AFTER_FOREST, HOST, Verdict
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.closing.ledger import Ledger, Row
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import Subject
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.findings import touching
from endgrain.db.custody_tables import deliveries, tagged_logs
from endgrain.db.database import among
from endgrain.db.tables import decisions, faces, photos

LOGS_AT_ONCE = 500


@dataclass
class Borne:
    deliveries: set[str] = field(default_factory=set)
    logs: set[str] = field(default_factory=set)
    received_at: datetime | None = None
    """The earliest."""

    def add(self, other: "Borne") -> None:
        self.deliveries |= other.deliveries
        self.logs |= other.logs
        self.received_at = min(filter(None, (self.received_at, other.received_at)), default=None)


Reach = dict[tuple[Subject, str], Borne]


def reach_of(connection: Connection, ledger: Ledger) -> Reach:
    reach: Reach = defaultdict(Borne)
    names = [load.name for load in ledger.deliveries]
    receipts = select(
        photos.c.id, photos.c.delivery, func.min(photos.c.received_at).over(partition_by=photos.c.delivery)
    )
    came = {}
    for photo_id, name, first in connection.execute(
        receipts.where(one_of(photos.c.delivery, names), photos.c.stage.in_(AFTER_FOREST))
    ):
        came[name] = first
        reach[Subject.PHOTO, str(photo_id)].add(Borne({name}, set(), first))
    for name in names:
        reach[Subject.DELIVERY, name].add(Borne({name}, set(), came.get(name)))
    for site in ledger.sites:
        reach[Subject.SITE, site.name].add(Borne())

    def borne(row: Row) -> Borne:
        logs = {name} if (name := row.log or row.declared) else set()
        return Borne({row.delivery} if row.delivery else set(), logs, came.get(row.delivery))

    by_log: dict[str, Borne] = defaultdict(Borne)
    for row in ledger.wood:
        for subject, key in (
            (Subject.DELIVERY, row.delivery),
            (Subject.SITE, row.site),
            (Subject.TAG, row.declared),
        ):
            if key:
                reach[subject, key].add(borne(row))
        if row.log:
            by_log[row.log].add(borne(row))
    senders = {
        HOST,
        *connection.scalars(select(deliveries.c.organisation).where(one_of(deliveries.c.name, names))),
    }
    logs, undelivered = sorted(by_log), _receipts_in_no_delivery(connection, ledger)
    for start in range(0, len(logs), LOGS_AT_ONCE):
        cards = list(cards_of(connection, logs[start : start + LOGS_AT_ONCE]).values())
        for card in cards:
            own = by_log[card.log]
            own.received_at = own.received_at or undelivered.get(card.log)
            for tag in Term.END.values(card.terms):
                reach[Subject.TAG, tag].add(own)
            for name in card.sites:
                reach[Subject.SITE, name].add(own)
        for photo_id, log in _photos_of(connection, cards, senders):
            reach[Subject.PHOTO, str(photo_id)].add(by_log[log])
    _add_stems(connection, reach)
    return dict(reach)


def _receipts_in_no_delivery(connection: Connection, ledger: Ledger) -> dict[str | None, datetime]:
    logs = {row.face: row.log for row in ledger.wood if row.face and not row.delivery}
    query = select(faces.c.id, photos.c.received_at).join(photos, photos.c.id == faces.c.photo_id)
    return {logs[face]: time for face, time in connection.execute(query.where(among(faces.c.id, logs)))}


def _photos_of(connection: Connection, cards: Sequence[LogCard], senders: set[str]) -> set[tuple[int, str]]:
    """Also those that showed a log until they were withdrawn, unless they were a stranger's."""
    seen = connection.execute(
        select(faces.c.id, faces.c.photo_id, decisions.c.log, photos.c.organisation)
        .select_from(decided_faces.join(photos, photos.c.id == faces.c.photo_id))
        .where(one_of(decisions.c.log, [card.log for card in cards]))
    ).all()
    log_of = {row.id: row.log for row in seen}
    lapsed = {
        other: log_of[own]
        for row in touching(connection, log_of)
        for own, other in ((row.first_face_id, row.second_face_id), (row.second_face_id, row.first_face_id))
        if row.verdict == Verdict.MATCH and own in log_of and other not in log_of
    }
    parties = one_of(photos.c.organisation, senders | {row.organisation for row in seen})
    withdrawn = connection.execute(
        select(faces.c.id, faces.c.photo_id)
        .join(photos, photos.c.id == faces.c.photo_id)
        .where(among(faces.c.id, lapsed), photos.c.is_withdrawn, parties)
    )
    return {(row.photo_id, row.log) for row in seen} | {(row.photo_id, lapsed[row.id]) for row in withdrawn}


def _add_stems(connection: Connection, reach: Reach) -> None:
    """A record bears on every log that was cut from it."""
    tags = {key for subject, key in reach if subject is Subject.TAG}
    while tags:
        cut = select(*tagged_logs.c["tag", "parent"]).where(
            one_of(tagged_logs.c.tag, tags), tagged_logs.c.parent.is_not(None)
        )
        tags = set()
        for tag, parent in connection.execute(cut):
            piece, stem = reach[Subject.TAG, tag], reach[Subject.TAG, parent]
            if not piece.logs <= stem.logs:
                stem.add(piece)
                tags.add(parent)

"""Sightings and cuts as EPCIS 2.0 events."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import IO, Any
from urllib.parse import quote

from sqlalchemy import Connection, select

from endgrain.custody.kin import with_ancestors, with_descendants
from endgrain.custody.search import LogCard
from endgrain.custody.sightings import Seen, sightings_by_log
from endgrain.custody.sql import one_of
from endgrain.custody.terms import Term
from endgrain.db.database import AnyRow, among
from endgrain.db.records import tagged_logs
from endgrain.db.tables import decisions
from endgrain.domain import Stage

Event = dict[str, Any]

CONTEXT = ["https://ref.gs1.org/standards/epcis/2.0.0/epcis-context.jsonld", {"endgrain": "urn:endgrain:"}]
STEPS = {Stage.FOREST: "commissioning", Stage.SAWMILL: "receiving", Stage.DISC: "sampling"}


def write_epcis(connection: Connection, out: IO[bytes], pages: Iterable[Sequence[LogCard]]) -> None:
    head = {
        "@context": CONTEXT,
        "type": "EPCISDocument",
        "schemaVersion": "2.0",
        "creationDate": datetime.now(UTC).isoformat(),
    }
    out.write(f'{json.dumps(head)[:-1]}, "epcisBody": {{"eventList": ['.encode())
    for number, event in enumerate(_events(connection, pages)):
        out.write(f"{',' if number else ''}\n{json.dumps(event)}".encode())
    out.write(b"\n]}}\n")


def _events(connection: Connection, pages: Iterable[Sequence[LogCard]]) -> Iterator[Event]:
    cut: set[str] = set()
    for cards in pages:
        by_log = sightings_by_log(connection, [card.log for card in cards])
        face_ids = [seen.row.face for each in by_log.values() for seen in each]
        held = defaultdict(list)
        for row in connection.execute(
            select(decisions).where(among(decisions.c.face_id, face_ids)).order_by(decisions.c.id)
        ):
            held[row.face_id].append(row)
        for card in cards:
            for place, seen in enumerate(sightings := by_log[card.log]):
                # A log is commissioned once and received once a delivery; further photos inspect it.
                is_first = all(
                    (each.stage, each.row.delivery) != (seen.stage, seen.row.delivery)
                    for each in sightings[:place]
                )
                step = STEPS[seen.stage] if is_first and not (seen.in_forest and place) else "inspecting"
                yield from _with_corrections(seen, step, held[seen.row.face], card)
        yield from _cuts(connection, {tag for card in cards for tag in Term.END.values(card.terms)}, cut)


def _with_corrections(seen: Seen, step: str, held: Sequence[AnyRow], card: LogCard) -> Iterator[Event]:
    """An earlier export may have put the sighting under another log, so each of those is declared wrong."""
    spells = [next(spell) for log, spell in groupby((row for row in held if row.log), lambda row: row.log)]
    events = [_sighting(seen, step, decision) for decision in spells]
    for event, correction, since in zip(events, events[1:], spells[1:], strict=False):
        declaration = {"declarationTime": since.decided_at.isoformat(), "reason": "incorrect_data"}
        yield event | {"errorDeclaration": declaration | {"correctiveEventIDs": [correction["eventID"]]}}
    flags = [flag.kind for flag in card.open_flags if flag.face == seen.row.face]
    yield events[-1] | {"endgrain:verdict": seen.row.verdict} | ({"endgrain:flags": flags} if flags else {})


def _sighting(seen: Seen, step: str, decision: AnyRow) -> Event:
    row, site = seen.row, min(seen.sites, default=None)
    event = {
        "type": "ObjectEvent",
        "eventID": _event_id(row.own_log, decision.id),
        **_when(seen.taken_at, row.received_at),
        "action": "ADD" if step == "commissioning" else "OBSERVE",
        "bizStep": step,
        "epcList": [_uri("log", decision.log)],
        "readPoint": row.latitude is not None and {"id": f"geo:{row.latitude:.6f},{row.longitude:.6f}"},
        "bizLocation": site and {"id": _uri("site", site)},
        "bizTransactionList": row.delivery
        and [{"type": "desadv", "bizTransaction": _uri("delivery", row.delivery)}],
        "endgrain:tags": [_uri("tag", tag) for tag in sorted(seen.tags)],
        "endgrain:photoSha256": row.sha256,
    }
    return {name: value for name, value in event.items() if value}


def _cuts(connection: Connection, tags: set[str], written: set[str]) -> Iterator[Event]:
    parents = (with_ancestors(connection, tags) | with_descendants(connection, tags)) - written
    written |= parents
    children = connection.execute(
        select(tagged_logs)
        .where(one_of(tagged_logs.c.parent, parents))
        .order_by(tagged_logs.c.parent, tagged_logs.c.tag)
    )
    for parent, group in groupby(children, lambda row: row.parent):
        pieces = list(group)
        stated = next((datetime.fromisoformat(row.cut_at) for row in pieces if row.cut_at), None)
        yield {
            "type": "TransformationEvent",
            "eventID": _event_id(parent, *(row.tag for row in pieces)),
            **_when(stated, min(row.recorded_at for row in pieces)),
            "bizStep": "commissioning",
            "inputEPCList": [_uri("tag", parent)],
            "outputEPCList": [_uri("tag", row.tag) for row in pieces],
        }


def _when(stated: datetime | None, recorded: datetime) -> Event:
    """A time without a zone cannot be an event's: the time of record stands in, with the other beside it."""
    moment = stated if stated and stated.tzinfo else recorded.astimezone(UTC)
    offset = moment.strftime("%z")
    if len(offset) > 5 or offset[1:] > "1400":  # not a zone that the standard allows
        moment, offset = moment.astimezone(UTC), "+0000"
    beside = {"endgrain:localTime": stated.isoformat()} if stated and not stated.tzinfo else {}
    return {"eventTime": moment.isoformat(), "eventTimeZoneOffset": f"{offset[:3]}:{offset[3:]}", **beside}


def _uri(kind: str, name: str) -> str:
    return f"urn:endgrain:{kind}:{quote(name, safe='')}"


def _event_id(*parts: object) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"urn:endgrain:event:{json.dumps(parts)}").urn

"""Writing an EPCIS document."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import IO

from sqlalchemy import Connection, select

from endgrain.custody.answers.search import LogCard, LogFilter, meeting
from endgrain.custody.proof.epcis.events import Subject, subjects_named, subjects_of_logs
from endgrain.custody.proof.epcis.ledger import publish
from endgrain.custody.proof.epcis.vocabulary import Event
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import epcis_events

CONTEXT = ["https://ref.gs1.org/standards/epcis/2.0.0/epcis-context.jsonld", {"endgrain": "urn:endgrain:"}]
BATCH = 500


def write_epcis(
    connection: Connection, out: IO[bytes], wanted: LogFilter, pages: Iterable[Sequence[LogCard]]
) -> None:
    head = {
        "@context": CONTEXT,
        "type": "EPCISDocument",
        "schemaVersion": "2.0",
        "creationDate": datetime.now(UTC).isoformat(),
    }
    out.write(f'{json.dumps(head)[:-1]}, "epcisBody": {{"eventList": ['.encode())
    for number, event in enumerate(_events(connection, wanted, pages)):
        out.write(f"{',' if number else ''}\n{json.dumps(event)}".encode())
    out.write(b"\n]}}\n")


def _events(connection: Connection, wanted: LogFilter, pages: Iterable[Sequence[LogCard]]) -> Iterator[Event]:
    written: set[str] = set()
    for cards in pages:
        subjects = [each for each in subjects_of_logs(connection, cards) if each.name not in written]
        written.update(each.name for each in subjects)
        for events in _published(connection, subjects):
            yield from events
    # What this search once found, and finds no more, may have to be retracted.
    earlier = select(epcis_events.c.subject).where(
        epcis_events.c.organisation == actor_of(connection).organisation,
        *meeting(connection, wanted, epcis_events.c.terms),
    )
    gone = sorted(set(connection.scalars(earlier)) - written)
    for start in range(0, len(gone), BATCH):
        for events in _published(connection, subjects_named(connection, gone[start : start + BATCH])):
            if any("errorDeclaration" in event for event in events):
                yield from events


def _published(connection: Connection, subjects: Sequence[Subject]) -> Iterable[list[Event]]:
    """An export reads from a snapshot. Its events are committed apart from that, before anyone sees them."""
    with connection.engine.begin() as ledger:
        return publish(ledger, subjects).values()

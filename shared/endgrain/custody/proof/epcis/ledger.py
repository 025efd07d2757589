"""The events that have been exported.

An `eventID` may never stand for other content, and a correction must repeat the event that it retracts.
So each event is kept as it was first written.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from endgrain.custody.common.sql import one_of
from endgrain.custody.proof.epcis.events import Subject
from endgrain.custody.proof.epcis.vocabulary import Event
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import epcis_events
from endgrain.db.locks import Lock, hold

_AMEND = update(epcis_events).where(epcis_events.c.id == bindparam("number"))


def publish(connection: Connection, subjects: Sequence[Subject]) -> dict[str, list[Event]]:
    """By subject: a declaration for each event that is no longer true, and then those that are."""
    hold(connection, Lock.EPCIS)
    kept = defaultdict(list)
    owner = actor_of(connection).organisation
    query = select(epcis_events).where(
        one_of(epcis_events.c.subject, [each.name for each in subjects]), epcis_events.c.organisation == owner
    )
    for row in connection.execute(query.order_by(epcis_events.c.id)):
        kept[row.subject].append(row)
    published: dict[str, list[Event]] = {}
    added: list[dict[str, Any]] = []
    amended = []
    for subject in subjects:
        standing = {row.slot: json.loads(row.event) for row in kept[subject.name] if row.declaration is None}
        current = {}
        for slot, event in subject.events.items():
            earlier = standing.get(slot)
            if earlier and earlier == {"eventID": earlier["eventID"], **event}:
                current[slot] = earlier
            else:
                current[slot] = {"eventID": uuid.uuid4().urn, **event}
                written = json.dumps(current[slot])
                added.append(
                    {
                        "subject": subject.name,
                        "slot": slot,
                        "event": written,
                        "terms": sorted(subject.terms),
                        "organisation": owner,
                    }
                )
        retracted = []
        for row in kept[subject.name]:
            event, declaration, terms = json.loads(row.event), row.declaration, row.terms
            if declaration is None and current.get(row.slot) != event:
                declaration = _declaration(current.get(row.slot))
            elif declaration is None:
                terms = sorted({*terms, *subject.terms})
            if (declaration, terms) != (row.declaration, row.terms):
                amended.append({"number": row.id, "declaration": declaration, "terms": terms})
            if declaration:
                retracted.append(event | {"errorDeclaration": declaration})
        published[subject.name] = [*retracted, *current.values()]
    for statement, rows in ((_AMEND, amended), (insert(epcis_events), added)):
        if rows:
            connection.execute(statement, rows)
    return published


def _declaration(correction: Event | None) -> Event:
    now = {"declarationTime": datetime.now(UTC).isoformat()}
    if correction is None:
        return now | {"reason": "did_not_occur"}
    return now | {"reason": "incorrect_data", "correctiveEventIDs": [correction["eventID"]]}

"""Listing what is open in a period: gaps, flags, proposals, plots, and changes since the receipt."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, cast, func, select
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.basics.domain import HOST
from endgrain.custody.answers.proposals import Proposal, is_for, proposal_of
from endgrain.custody.closing.ledger import Ledger, Reading
from endgrain.custody.closing.matters import Matter, Topic
from endgrain.custody.closing.reach import Borne, Reach, reach_of
from endgrain.custody.common.differences import differences
from endgrain.custody.common.renames import Renames, earlier_names
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import FlagKind, NameKind, ProposalState, Subject
from endgrain.custody.reports.statement import GapKind
from endgrain.custody.reports.wood import Scope
from endgrain.db.custody_tables import accounts, deliveries, history, proposals
from endgrain.db.tables import jobs, photos

TABLES = {
    Subject.DELIVERY: "deliveries",
    Subject.SITE: "sites",
    Subject.TAG: "tagged_logs",
    Subject.PHOTO: "photos",
}
BOOKKEEPING = {
    *("status", "correction", "corrected_at", "corrected_by", "withdrawn_by", "duplicate_of", "suspect_of"),
    *("sha256", "stated_at", "recorded_at", "approved_by"),
}
EVER = datetime.fromtimestamp(0, UTC)


def open_matters(connection: Connection, reading: Reading) -> list[Matter]:
    reach = reach_of(connection, reading.ledger)
    keys = {subject: [key for kind, key in reach if kind is subject] for subject in Subject}
    counting = proposals.c.state.in_([ProposalState.OPEN, ProposalState.ACCEPTED])
    rows = connection.execute(select(proposals).where(is_for(keys), counting).order_by(proposals.c.id))
    proposed = [proposal_of(row) for row in rows]
    found = [
        *_gaps(reading),
        *_dated_elsewhere(connection, reading.statement.scope),
        *_still_searched(connection, reading.ledger),
        *_flags(reading.ledger),
        *_waiting_plots(reading.ledger, reach),
        *_proposals(proposed, reach),
        *(
            each
            for subject in Subject
            for each in _changes(connection, subject, keys[subject], reach, proposed)
        ),
    ]
    return sorted(found, key=lambda matter: list(Topic).index(matter.topic))


def _gaps(reading: Reading) -> Iterator[Matter]:
    for gap in reading.statement.not_covered:
        if gap.kind is not GapKind.NOT_APPROVED:  # it stands among the plots, with its logs
            yield Matter(
                topic=Topic.GAP,
                kind=gap.kind,
                detail=gap.detail,
                deliveries=[gap.delivery] if gap.delivery else [],
                amount=gap.amount,
                logs=gap.logs,
            )


def _dated_elsewhere(connection: Connection, scope: Scope) -> Iterator[Matter]:
    """A supplier chooses its papers' date, and so could keep a load out of every month that is signed."""
    if scope.since and scope.until:
        seen_on = accounts.c.summary["seen_on"].astext
        query = select(deliveries.c.name, seen_on, accounts.c.day).where(
            deliveries.c.id == accounts.c.delivery_id,
            accounts.c.organisation == HOST,
            seen_on.between(str(scope.since), str(scope.until)),
            ~accounts.c.day.between(scope.since, scope.until),
        )
        for name, came, day in connection.execute(query.order_by(deliveries.c.name)):
            detail = f"It was photographed on {came}, and is left out because its papers are dated {day}."
            yield Matter(topic=Topic.GAP, kind="dated_elsewhere", detail=detail, deliveries=[name])


def _still_searched(connection: Connection, ledger: Ledger) -> Iterator[Matter]:
    """The line was answered from the expected ends, and the search of all the others is still to come."""
    named = one_of(photos.c.delivery, {row.delivery for row in ledger.wood})
    waiting = select(photos.c.delivery, func.count()).join(jobs).where(jobs.c.is_answered, named)
    for name, count in connection.execute(waiting.group_by(photos.c.delivery).order_by(photos.c.delivery)):
        detail = f"Of its photos, {count} have yet to be searched for among all ends. That may raise a flag."
        yield Matter(topic=Topic.GAP, kind="still_searched", detail=detail, deliveries=[name])


def _flags(ledger: Ledger) -> Iterator[Matter]:
    flagged = defaultdict(set)
    for row in ledger.wood:
        for kind in row.flags:
            flagged[row.delivery or "", kind].add(str(row.log or row.declared))
    for (delivery, kind), logs in sorted(flagged.items()):
        detail, deliveries = f"{FlagKind(kind).label}.", [delivery] if delivery else []
        yield Matter(topic=Topic.FLAG, kind=kind, detail=detail, deliveries=deliveries, logs=sorted(logs))


def _waiting_plots(ledger: Ledger, reach: Reach) -> Iterator[Matter]:
    for site in ledger.sites:
        if not site.is_approved:
            detail = f"The host has not approved the plot of {site.name}."
            yield _matter(Topic.PLOT, GapKind.NOT_APPROVED, detail, Subject.SITE, site.name, reach)


def _proposals(proposed: Sequence[Proposal], reach: Reach) -> Iterator[Matter]:
    for each in proposed:
        asked = (
            f"Proposal {each.id}: {each.who} of {each.organisation} asked to {each.action} "
            f"the {each.subject} {each.key}{_reason(each.why)}: {'; '.join(map(str, each.changes))}."
        )
        if each.state is ProposalState.OPEN:
            topic = Topic.PLOT if each.subject is Subject.SITE else Topic.PROPOSAL
            yield _matter(topic, "proposed", asked, each.subject, each.key, reach)
        elif each.decided_at and _is_after_receipt(each.decided_at, reach[each.subject, each.key]):
            when = f"{_day(each.decided_at)}{_reason(each.decided_why)}"
            detail = f"{asked} {each.decided_by} accepted it on {when}."
            yield _matter(Topic.CHANGE, "accepted", detail, each.subject, each.key, reach)


def _changes(
    connection: Connection, subject: Subject, keys: list[str], reach: Reach, proposed: Sequence[Proposal]
) -> Iterator[Matter]:
    """Those that needed no proposal, such as the host's own corrections and late papers."""
    renames, today = Renames(connection, EVER), {key: key for key in keys}
    if subject in (Subject.SITE, Subject.DELIVERY):
        kind = NameKind(subject)
        today = {each.name: key for key in keys for each in earlier_names(connection, kind, key)} | today
    accepted = [each for each in proposed if each.subject is subject and each.state is ProposalState.ACCEPTED]
    for before, entry in _updates(connection, TABLES[subject], list(today)):
        key, at, who = today[entry["key"]], datetime.fromisoformat(entry["at"]), entry["who"]
        # The first change after an acceptance is that proposal's, which is listed as such.
        causes = [each for each in accepted if (each.key, each.decided_by) == (key, who)]
        if cause := next((each for each in causes if each.decided_at and each.decided_at <= at), None):
            accepted.remove(cause)
            continue
        if who in (None, "endgrain") or not _is_after_receipt(at, reach[subject, key]):
            continue
        old, new = (_comparable(each["row"], renames) for each in (before, entry))
        shared = sorted(old.keys() & new.keys() - BOOKKEEPING)
        if changed := differences({name: old[name] for name in shared}, {name: new[name] for name in shared}):
            verb = _verb({each.field for each in changed}, new)
            what = f": {'; '.join(map(str, changed))}" if verb == "changed" else ""
            detail = f"{who} {verb} the {subject} {key} on {_day(at)}{_reason(entry.get('why'))}{what}."
            yield _matter(Topic.CHANGE, verb, detail, subject, key, reach)


def _updates(connection: Connection, table: str, keys: list[str]) -> Iterator[tuple[Any, Any]]:
    """Each with the entry before it."""
    before = func.lag(history.c.entry).over(partition_by=history.c.key, order_by=history.c.number)
    entries = (
        select(history.c.number, history.c.entry, before.label("before"))
        .where(history.c.subject == table, one_of(history.c.key, keys))
        .subquery()
    )
    is_update = entries.c.before.is_not(None) & (cast(entries.c.entry, JSONB)["change"].astext == "update")
    for row in connection.execute(select(entries).where(is_update).order_by(entries.c.number)):
        yield json.loads(row.before), json.loads(row.entry)


def _comparable(fields: dict[str, Any], renames: Renames) -> dict[str, Any]:
    """With today's names, since a rename is no change of fact."""
    record = renames.in_record(fields)
    if record.get("delivery"):
        record["delivery"] = renames.today(NameKind.DELIVERY, record["delivery"])
    return record


def _verb(changed: set[str], fields: dict[str, Any]) -> str:
    if "is_withdrawn" in changed:
        return "withdrew" if fields["is_withdrawn"] else "restored"
    return "erased" if "erased_sha256" in changed else "changed"


def _is_after_receipt(time: datetime, borne: Borne) -> bool:
    return borne.received_at is not None and time > borne.received_at


def _matter(topic: Topic, kind: str, detail: str, subject: Subject, key: str, reach: Reach) -> Matter:
    borne = reach[subject, key]
    return Matter(
        topic=topic,
        kind=kind,
        detail=detail,
        deliveries=sorted(borne.deliveries),
        site=key if subject is Subject.SITE else None,
        logs=sorted(borne.logs),
    )


def _reason(why: str | None) -> str:
    return f" ({why})" if why else ""


def _day(time: datetime) -> str:
    return str(time.astimezone(UTC).date())

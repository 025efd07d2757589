"""Changes to records, on their way in: made at once, or held as proposals."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, Table, func, select

from endgrain.basics.domain import HOST
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.words import ProposalState, Subject
from endgrain.custody.corrections.proposing import close, open_proposals, propose
from endgrain.custody.history.entries import author_and_reason
from endgrain.custody.registry.bulk import is_dry_run
from endgrain.custody.registry.changes import Change, Fields, blank, held_records, write
from endgrain.custody.registry.fixing import FIGURES, deciders, refuse_what_is_the_hosts
from endgrain.custody.registry.record_names import lines_of
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import deliveries, sites, tagged_logs

SUBJECTS = {sites: Subject.SITE, deliveries: Subject.DELIVERY, tagged_logs: Subject.TAG}


def submit(
    connection: Connection, table: Table, changes: Sequence[Change], given: Mapping[str, Fields] | None = None
) -> tuple[list[Change], list[Change]]:
    """Makes the changes that the actor may make, and proposes the others. Returns the two lists.

    A field that is `given` again takes its value out of the record's open proposal.
    """
    refuse_what_is_the_hosts(connection, table, changes)
    receivers = deciders(connection, table, changes)
    made = [change for change in changes if change.key not in receivers]
    proposed = {change.key: change for change in changes if change.key in receivers}
    is_own_word = not actor_of(connection).speaks_for_host
    enter(connection, table, made, is_own_word)
    if is_own_word and table in SUBJECTS and not is_dry_run(connection):
        _keep_proposals(connection, table, proposed, receivers, given or {})
    return made, list(proposed.values())


def enter(connection: Connection, table: Table, changes: Sequence[Change], is_own_word: bool) -> None:
    """`is_own_word` if a supplier makes them, and neither the host nor a receiver has accepted them."""
    for change in changes if table is sites else ():
        if change.after and "plot" in change.fields and "approved_by" not in change.fields:
            is_accepted = (
                not is_own_word and change.after["plot"] and Owners(connection).of(change.key) != HOST
            )
            change.after["approved_by"] = author_and_reason(connection)[0] if is_accepted else None
    if is_dry_run(connection):
        write(connection, table, changes)  # it checks them together, since neither half is stored
        return
    restated = {
        change.key
        for change in changes
        for name in FIGURES.get(table, ())
        if ((change.before or {}).get(name) or None) != ((change.after or {}).get(name) or None)
    }
    write(connection, table, [change for change in changes if change.key not in restated])
    if restated:
        stated_at = connection.scalar(select(func.clock_timestamp())) if is_own_word else None
        write(connection, table, [each for each in changes if each.key in restated], {"stated_at": stated_at})


def add_named_sites(connection: Connection, changes: Iterable[Change]) -> list[Change]:
    """A site that is named before it is described gets an empty record."""
    parts = (part for change in changes if change.after for part in (change.after, *lines_of(change.after)))
    named = {part["site"] for part in parts if part.get("site")}
    new = sorted(named - held_records(connection, sites, named).keys())
    added = [
        Change(table=sites.name, key=name, before=None, after=blank(sites) | {"name": name}) for name in new
    ]
    write(connection, sites, added)
    return added


def _keep_proposals(
    connection: Connection,
    table: Table,
    proposed: Mapping[str, Change],
    receivers: Mapping[str, str],
    given: Mapping[str, Fields],
) -> None:
    subject = SUBJECTS[table]
    earlier = open_proposals(connection, subject, {*proposed, *given})
    held = held_records(connection, table, {*proposed, *earlier})
    for key in sorted({*proposed, *earlier}):
        pending, now = earlier.get(key), held.get(key, {})
        wanted = Renames(connection, pending.made_at).in_record(pending.after) if pending else {}
        wanted = {name: value for name, value in wanted.items() if name not in given.get(key, ())}
        if change := proposed.get(key):
            wanted |= {name: (change.after or {}).get(name) for name in change.fields}
        fields = wanted.keys() - {*table.primary_key.columns.keys(), "approved_by"}
        if after := {name: wanted[name] for name in sorted(fields) if wanted[name] != now.get(name)}:
            receiver = receivers.get(key) or earlier[key].receiver
            propose(connection, subject, key, receiver, {name: now.get(name) for name in after}, after)
        elif pending:
            close(connection, [pending.id], ProposalState.RETRACTED)

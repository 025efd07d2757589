"""Accepting, refusing and retracting proposals."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from endgrain.basics.domain import HOST
from endgrain.custody.answers.proposals import Proposed
from endgrain.custody.common.naming import Names
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound, Outdated
from endgrain.custody.common.renames import Renames
from endgrain.custody.common.words import NameKind, ProposalState, Right, Subject
from endgrain.custody.corrections import amending, reliance
from endgrain.custody.corrections.proposing import close
from endgrain.custody.corrections.unused import RECORDS, forget_unused
from endgrain.custody.registry import renaming
from endgrain.custody.registry.changes import Change, blank, held_records
from endgrain.custody.registry.record_names import MENTIONS, lines_of
from endgrain.custody.registry.submitting import add_named_sites, enter
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import proposals, sites
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import photos
from endgrain.servers.storage import ObjectStore


def accept(connection: Connection, store: ObjectStore, numbers: Collection[int]) -> None:
    """All of them or none. Call each of these inside `writing`."""
    for proposal in _to_decide(connection, numbers):
        close(connection, [proposal.id], ProposalState.ACCEPTED)
        if proposal.subject == Subject.PHOTO:
            amending.carry_out(connection, store, proposal)
        elif proposal.action == Proposed.MERGE:
            _merge(connection, proposal)
        else:
            change_record(connection, proposal)


def refuse(connection: Connection, numbers: Collection[int]) -> None:
    close(connection, [proposal.id for proposal in _to_decide(connection, numbers)], ProposalState.REFUSED)


def retract(connection: Connection, numbers: Collection[int]) -> None:
    me = actor_of(connection).organisation
    if any(proposal.organisation != me for proposal in _open(connection, numbers)):
        raise Forbidden("Only its sender can retract a proposal.")
    close(connection, numbers, ProposalState.RETRACTED)


def change_record(connection: Connection, proposal: AnyRow) -> None:
    kind, renames = NameKind(proposal.subject), Renames(connection, proposal.made_at)
    table = RECORDS[kind]
    [key] = table.primary_key.columns.keys()
    held = held_records(connection, table, [proposal.key]).get(proposal.key)
    now = held or blank(table) | {key: proposal.key}
    if any(now[name] != value for name, value in renames.in_record(proposal.before).items()):
        raise Outdated(f"{proposal.key} has been changed since proposal {proposal.id} was made. Refuse it.")
    after, names = now | renames.in_record(proposal.after), Names(connection, proposal.organisation)
    for field, of in {**MENTIONS, key: kind}.items():  # a name that only the proposal used may be forgotten
        names.all_stored(of, [part[field] for part in (after, *lines_of(after)) if part.get(field)])
    is_gone = kind is NameKind.TAG and not any(value for name, value in after.items() if name != key)
    change = Change(table=table.name, key=proposal.key, before=held, after=None if is_gone else after)
    enter(connection, table, [change], is_own_word=False)
    add_named_sites(connection, [change])
    forget_unused(connection, kind, [proposal.key])


def _merge(connection: Connection, proposal: AnyRow) -> None:
    into = Renames(connection, proposal.made_at).today(NameKind.SITE, proposal.after["name"])
    if into == proposal.key or not held_records(connection, sites, [into]):
        raise Outdated(f"There is no longer another site named {into}. Refuse proposal {proposal.id}.")
    effect = renaming.merge_effect(connection, proposal.key, into)
    if any(
        now | {"name": ""} != then | {"name": ""}
        for now, then in zip(effect, (proposal.before, proposal.after), strict=True)
    ):
        raise Outdated(
            f"One of the two sites has been changed since proposal {proposal.id} was made. Refuse it."
        )
    renaming.move(connection, NameKind.SITE, proposal.key, into)


def _open(connection: Connection, numbers: Collection[int]) -> list[AnyRow]:
    me = actor_of(connection).organisation
    query = select(proposals).where(among(proposals.c.id, numbers)).order_by(proposals.c.id)
    found = [row for row in connection.execute(query) if me in (HOST, row.organisation, row.receiver)]
    if unknown := set(numbers) - {row.id for row in found}:
        raise NotFound(f"There is no proposal {min(unknown)}.")
    if ended := next((row for row in found if row.state != ProposalState.OPEN), None):
        raise Conflict(f"Proposal {ended.id} is already {ended.state}.")
    return found


def _to_decide(connection: Connection, numbers: Collection[int]) -> list[AnyRow]:
    require(connection, Right.RECEIVE)
    found, me = _open(connection, numbers), actor_of(connection).organisation
    for proposal in found if me != HOST else ():
        if proposal.organisation == me:
            raise Forbidden("Nobody decides their own proposal.")
        if _relying_now(connection, proposal) - {me, proposal.organisation}:
            raise Forbidden(f"The wood has been sold on, so only the host can decide proposal {proposal.id}.")
    return found


def _relying_now(connection: Connection, proposal: AnyRow) -> set[str]:
    if proposal.subject == Subject.PHOTO:
        photo = connection.execute(select(photos).where(photos.c.id == int(proposal.key))).one()
        return reliance.on_photo(connection, photo, proposal.after.get("stage"))
    if proposal.subject == Subject.DELIVERY:
        return reliance.on_deliveries(connection, [proposal.key])[proposal.key]
    tags = [proposal.key, *filter(None, [proposal.after.get("parent")])]
    return set().union(*reliance.on_tags(connection, tags).values())

"""Making a large change, all of it or none, while photos go on being received.

It keeps other people's changes waiting, and holds no lock that a photo needs until the moment it commits.
So wood may be received meanwhile, and turn a supplier's change into a proposal. It is then begun anew.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from endgrain.basics.text import _
from endgrain.custody.common.problems import Conflict
from endgrain.custody.corrections.reliance import may_have_grown
from endgrain.custody.history.backlog import chain_backlog, use_backlog
from endgrain.custody.history.entries import act_as, head
from endgrain.custody.linking.settling import hold_records, settle
from endgrain.custody.registry.bulk import Bulk
from endgrain.custody.registry.changes import TABLES, Change
from endgrain.custody.registry.fixing import at_stake, deciders
from endgrain.db.database import Database
from endgrain.db.locks import Lock, hold
from endgrain.queues.current_job import keep_outcome

Outcome = TypeVar("Outcome", bound=BaseModel)
Making = Callable[[Connection], tuple[Outcome, Sequence[Change]]]
"""Gives its answer, and the changes that it made without asking anyone."""

MOST_ATTEMPTS, MOST_CHECKS = 3, 10


class _Overtaken(Exception):
    """A photo has come first."""


def try_out(database: Database, who: str, make: Making[Outcome]) -> Outcome:
    with database.connect() as connection:
        connection.execution_options(
            bulk=Bulk(database, is_dry_run=True), isolation_level="REPEATABLE READ", postgresql_readonly=True
        )
        act_as(connection, who)
        return make(connection)[0]


def save_in_bulk(database: Database, who: str, make: Making[Outcome], why: str | None = None) -> Outcome:
    for _attempt in range(MOST_ATTEMPTS):
        with suppress(_Overtaken):
            outcome = _commit(database, who, why, make)
            chain_backlog(database)
            settle(database)
            return outcome
    raise Conflict(
        _("Nothing is changed, because this wood is being received just now. Try again once it is unloaded.")
    )


def _commit(database: Database, who: str, why: str | None, make: Making[Outcome]) -> Outcome:
    bulk = Bulk(database)
    with database.transaction() as connection:
        connection.execution_options(bulk=bulk)
        hold_records(connection, alone=True)
        act_as(connection, who, why)
        use_backlog(connection)
        began_at = head(connection)[0]
        try:
            with connection.begin_nested():
                outcome, made = make(connection)
                staked = _at_stake(database, made)
                if not bulk.name_deliveries(connection):
                    raise _Overtaken
                keep_outcome(connection, outcome)
                if any(staked.values()):
                    _get_ahead_of_receipts(database, connection, staked, began_at)
        except Exception:
            bulk.release()  # before another change can begin, and count on those names
            raise
    return outcome


def _at_stake(database: Database, made: Sequence[Change]) -> dict[str, list[Change]]:
    with database.connect() as unchanged:
        return {
            name: at_stake(unchanged, table, own)
            for name, table in TABLES.items()
            if (own := [change for change in made if change.table == name])
        }


def _get_ahead_of_receipts(
    database: Database, connection: Connection, staked: dict[str, list[Change]], checked_at: int
) -> None:
    """Returns with the history's lock, which a receipt needs to commit. Slow checks are made without it."""
    owner = database.actor.organisation
    for _check in range(MOST_CHECKS):
        now = head(connection)[0]
        if may_have_grown(connection, owner, checked_at):
            with database.connect() as unchanged:
                if any(deciders(unchanged, TABLES[name], own) for name, own in staked.items()):
                    break
        checked_at = now
        with connection.begin_nested() as holding:
            hold(connection, Lock.HISTORY)
            if not may_have_grown(connection, owner, checked_at):
                return
            holding.rollback()
    raise _Overtaken

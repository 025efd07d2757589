"""Putting a supplier's change on record as a proposal. Nothing else changes until it is accepted."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from endgrain.custody.answers.proposals import Proposed, is_for
from endgrain.custody.common.words import ProposalState, Subject
from endgrain.custody.history.entries import author_and_reason
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import proposals
from endgrain.db.database import AnyRow, among

_IS_OPEN = proposals.c.state == ProposalState.OPEN


def open_proposals(
    connection: Connection, subject: Subject, keys: Collection[object], action: Proposed = Proposed.CHANGE
) -> dict[str, AnyRow]:
    """By key. A record or a photo has at most one for each action."""
    query = select(proposals).where(is_for({subject: keys}), _IS_OPEN, proposals.c.action == action)
    return {row.key: row for row in connection.execute(query)}


def retract_all(connection: Connection, subject: Subject, key: str) -> None:
    """For a record that is no more."""
    waiting = connection.scalars(select(proposals.c.id).where(is_for({subject: [key]}), _IS_OPEN)).all()
    close(connection, waiting, ProposalState.RETRACTED)


def propose(
    connection: Connection,
    subject: Subject,
    key: object,
    receiver: str,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    action: Proposed = Proposed.CHANGE,
) -> int:
    """It takes the place of an open one, unless it only repeats that. Returns its id."""
    if earlier := open_proposals(connection, subject, [key], action).get(str(key)):
        if (earlier.before, earlier.after) == (before, after):
            return int(earlier.id)
        close(connection, [earlier.id], ProposalState.RETRACTED)
    who, why = author_and_reason(connection)
    values = {
        **{"organisation": actor_of(connection).organisation, "receiver": receiver, "who": who, "why": why},
        **{"subject": subject, "key": str(key), "action": action, "before": before, "after": after},
        "state": ProposalState.OPEN,
    }
    return int(connection.execute(insert(proposals).values(values).returning(proposals.c.id)).scalar_one())


def close(connection: Connection, numbers: Collection[int], state: ProposalState) -> None:
    who, why = author_and_reason(connection)
    decided = {"state": state, "decided_by": who, "decided_why": why, "decided_at": func.now()}
    connection.execute(update(proposals).where(among(proposals.c.id, numbers)).values(decided))

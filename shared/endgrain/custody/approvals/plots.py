"""The host's approval of a supplier's plot and permit."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, exists, select, update

from endgrain.basics.domain import HOST
from endgrain.custody.answers.papers import site_named
from endgrain.custody.answers.proposals import Proposed, is_for
from endgrain.custody.approvals.deciding import change_record
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import ProposalState, Right, Subject
from endgrain.custody.corrections.proposing import close, open_proposals
from endgrain.custody.history.entries import author_and_reason, refuse_outdated
from endgrain.db.custody_tables import proposals, sites

IS_UNAPPROVED = (sites.c.organisation != HOST) & sites.c.plot.is_not(None) & sites.c.approved_by.is_(None)
IS_WAITING: ColumnElement[bool] = IS_UNAPPROVED | exists().where(
    proposals.c.subject == Subject.SITE,
    proposals.c.key == sites.c.name,
    proposals.c.state == ProposalState.OPEN,
    proposals.c.action == Proposed.CHANGE,
)
"""A new plot, or a site with a proposed change."""


def approve_sites(connection: Connection, names: Collection[str]) -> list[str]:
    """As their supplier last gave them, so with any proposed change. Call it inside `writing`.

    Returns the stored names. A site that needs no approval stays as it is.
    """
    require(connection, Right.MANAGE)
    keys = list(dict.fromkeys(site_named(connection, name).name for name in names))
    refuse_outdated(connection, sites.name, keys, "site")
    theirs = connection.scalars(select(proposals.c.id).where(is_for({Subject.SITE: keys})))
    refuse_outdated(connection, proposals.name, theirs, "site")
    proposed = open_proposals(connection, Subject.SITE, keys)
    plotless = select(sites.c.name).where(
        one_of(sites.c.name, set(keys) - proposed.keys()), sites.c.plot.is_(None)
    )
    if name := connection.scalar(plotless.limit(1)):
        raise Conflict(f"{name} has no plot to approve.")
    for proposal in proposed.values():
        close(connection, [proposal.id], ProposalState.ACCEPTED)
        change_record(connection, proposal)
    approver = author_and_reason(connection)[0]
    connection.execute(
        update(sites).where(one_of(sites.c.name, keys), IS_UNAPPROVED).values(approved_by=approver)
    )
    return keys

"""What speaks against a plot, for the host to see before approving it."""

from collections.abc import Sequence

from sqlalchemy import Connection

from endgrain.custody.common.permissions import require
from endgrain.custody.common.records import Site
from endgrain.custody.common.words import Right
from endgrain.custody.land.evidence import Objection

__all__ = ["Objection", "objections_to"]


def objections_to(connection: Connection, sites: Sequence[Site]) -> list[list[Objection]]:
    """A list for each site, which is empty if it has no plot.

    A site has its stored name, and a plot that may be only proposed. It is held against the stored sites
    and the other given ones, apart from those with its own name.
    """
    from endgrain.custody.land.checks import Checks
    from endgrain.custody.land.ground import ground_of

    require(connection, Right.AUDIT)
    grounds = [ground_of(site) for site in sites]
    checks = Checks(connection, [ground for ground in grounds if ground])
    return [list(checks.objections(ground)) if ground else [] for ground in grounds]

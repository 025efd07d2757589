"""A site's check on its own calibration: now and then a face is compared with one of another log."""

from collections.abc import Callable, Collection
from random import Random
from typing import Any

import structlog
from sqlalchemy import Connection, delete, insert, select

from endgrain.basics.domain import Basis, Relation, Verdict
from endgrain.custody.linking.calibrations import current_calibration, save_calibration
from endgrain.db.tables import impostors
from endgrain.matcher.stored import Stored
from endgrain.matching.fitting import kept_honest
from endgrain.matching.method import Agreements, Method
from endgrain.matching.policy import Policy

journal = structlog.get_logger(__name__)

ONE_FACE_IN = 4
CHECK_EVERY = 25
REMEMBERED = 5000


def watch(stored: Stored, method: Method[Any], position: int, own: Collection[int]) -> None:
    """`own` are the positions of its photo's faces."""
    if position % ONE_FACE_IN == 0 and (found := impostor(stored.load, method, position, own)):
        row = {"version": stored.version, "agreements": found}
        number = stored.connection.execute(insert(impostors).returning(impostors.c.id), row).scalar_one()
        if number % CHECK_EVERY == 0:
            stored.connection.execute(delete(impostors).where(impostors.c.id <= number - REMEMBERED))
            check(stored.connection, stored.version, method)


def check(connection: Connection, version: str, method: Method[Any]) -> None:
    """Tightens the calibration for as long as the remembered pairs outrun it."""
    rows = connection.scalars(select(impostors.c.agreements).where(impostors.c.version == version))
    pairs = [{Basis(basis): agreement for basis, agreement in row.items()} for row in rows]
    given = current_calibration(connection, version, by_hand=True) or method.calibration
    wanted = kept_honest(given, pairs)
    if wanted != (current_calibration(connection, version) or given):
        save_calibration(connection, version, wanted, by_watch=True)
        journal.warning(
            "calibration tightened" if wanted != given else "calibration restored", pairs=len(pairs)
        )


def impostor(
    load: Callable[[int], bytes], method: Method[Any], position: int, own: Collection[int]
) -> Agreements | None:
    """Another face of the same photo is surely another log. An earlier face is, unless it agrees too well."""
    siblings, chance = sorted(set(own) - {position}), Random(position)
    template, other = (
        load(position),
        load(chance.choice(siblings) if siblings else chance.randrange(1, position)),
    )
    if not (template and other):  # it was retired
        return None
    comparison = method.compare(method.open(template), method.open(other), method.calibration)
    score = max(comparison.score(basis, hasty=True) for basis in method.bases)
    agrees = Policy().verdict(score, 1) is not Verdict.NO_MATCH
    # One pile may well show both faces of a saw cut.
    if agrees and (not siblings or comparison.evidence().relation is Relation.MIRRORED):
        return None
    return {basis: float(comparison.agreements.get(basis, 0)) for basis in method.bases}

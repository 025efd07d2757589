"""Which id each log goes by.

A log goes by the own id of one of its faces, and at first by that of its earliest. Once it has been received
it keeps that id, since other systems have stored it. If the face that owns the id then leaves the log, a
received face takes the id over, and the one that left gets a new one.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.domain import Stage
from endgrain.custody.common.log_ids import new_log_id
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.tables import decisions, faces, former_ids, leaves

_OWNERS = select(*faces.c["own_log", "id"]).where(among(faces.c.id, IDS))
_EARLIER = (
    select(*decisions.c["face_id", "log"])
    .where(among(decisions.c.face_id, IDS), decisions.c.log.is_not(None))
    .order_by(decisions.c.id.desc())
)


class Renaming(NamedTuple):
    face: int
    old: str
    new: str


def log_ids(
    connection: Connection, logs: Sequence[Sequence[AnyRow]], connected: Collection[int]
) -> tuple[list[str], list[Renaming]]:
    """For logs as rows of `face`, `stage`, `own_log`, `held` (its log until now) and `is_decided`."""
    received = sorted(
        (row.face, row.held, place)
        for place, rows in enumerate(logs)
        for row in rows
        if row.is_decided and not Stage(row.stage).is_at_origin
    )
    kept: dict[int, tuple[str, int]] = {}
    taken: set[str] = set()

    def keep(place: int, face: int, log: str | None) -> None:
        if log in owners and log not in taken and place not in kept:
            kept[place] = log, face
            taken.add(log)

    owners: dict[str, int] = dict(with_ids(connection, _OWNERS, connected) if received else ())
    for face, held, place in received:
        keep(place, face, held)
    # One that is split from another received log, or is restored, goes back to an id that it had before.
    lacking = {face: place for face, _, place in received if place not in kept}
    for face, log in with_ids(connection, _EARLIER, lacking) if lacking else ():
        keep(lacking[face], face, log)
    heirs = {
        face: log for place, (log, face) in kept.items() if all(row.own_log != log for row in logs[place])
    }
    before = {face: log for log, face in owners.items()}
    fresh = {owners[log]: new_log_id() for log in heirs.values()}
    ids = [
        kept[place][0] if place in kept else fresh.get(rows[0].face, rows[0].own_log)
        for place, rows in enumerate(logs)
    ]
    # The owners let go first, since no two faces may have one id.
    renamings = [Renaming(face, before[face], log) for face, log in fresh.items()]
    renamings += [Renaming(face, fresh.get(face, before[face]), log) for face, log in heirs.items()]
    return ids, renamings


def rename_faces(connection: Connection, renamings: Sequence[Renaming]) -> None:
    """A leaf stays with the face that it was attached to."""
    for face, old, new in renamings:
        act_as_endgrain(connection)
        connection.execute(insert(former_ids).values(log=old, face_id=face).on_conflict_do_nothing())
        connection.execute(update(faces).where(faces.c.id == face).values(own_log=new))
        connection.execute(update(leaves).where(leaves.c.log == old).values(log=new))

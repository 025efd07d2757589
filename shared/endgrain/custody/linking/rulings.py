"""The decisions of people that are in force: all that have not been undone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Connection, exists, or_, select

from endgrain.db.custody_tables import reviews
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.rows import ReviewRow
from endgrain.matching.links import Pair

_undo = reviews.alias("undo")
is_undone = exists().where(_undo.c.undoes == reviews.c.id)


@dataclass(frozen=True)
class Rulings:
    rows: Sequence[ReviewRow]

    @property
    def confirmed(self) -> set[Pair]:
        return {(row.face_id, row.joined_to) for row in self.rows if row.joined_to}

    @property
    def rejected(self) -> set[Pair]:
        return {(row.face_id, other) for row in self.rows for other in row.apart_from}

    @property
    def faces(self) -> set[int]:
        return {face for pair in self.confirmed | self.rejected for face in pair}

    @property
    def faces_decided(self) -> set[int]:
        """Without those that were only the other side of a rejection."""
        return {face for row in self.rows if not row.flag for face in (row.face_id, row.joined_to) if face}

    def hold_apart(self, ours: Collection[int], theirs: Collection[int]) -> bool:
        return any(
            (first in ours and second in theirs) or (second in ours and first in theirs)
            for first, second in self.rejected
        )


def concerning(face_ids: BindParameter[Any]) -> ColumnElement[bool]:
    return or_(
        among(reviews.c.face_id, face_ids),
        among(reviews.c.joined_to, face_ids),
        reviews.c.apart_from.overlap(face_ids),
    )


_IN_FORCE = select(reviews).where(concerning(IDS), reviews.c.undoes.is_(None), ~is_undone)


def rulings_on(connection: Connection, face_ids: Collection[int]) -> Rulings:
    return Rulings(sorted(with_ids(connection, _IN_FORCE, face_ids), key=lambda row: row.id))

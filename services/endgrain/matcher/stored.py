"""One version's templates in Postgres, by position."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from endgrain.basics.domain import Stage
from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.tables import faces, photos, templates

_VERSION = templates.c.version == bindparam("version")
_AT = _VERSION & (templates.c.position == bindparam("position"))
_DATA = select(templates.c.data).where(_AT)
_ENROLLED_AT = select(templates.c.enrolled_at).where(_AT)
_PAGE = (
    select(*templates.c["position", "data"])
    .join_from(templates, faces)
    .where(_VERSION, among(templates.c.position, IDS), faces.c.spare_of.is_(None))
    .where(templates.c.data != b"")
)
_leaders = templates.alias("leaders")
_SPARES = (
    select(templates.c.position)
    .select_from(_leaders)
    .join(faces, faces.c.spare_of == _leaders.c.face_id)
    .join(photos)
    .join(templates, templates.c.face_id == faces.c.id)
    .where(_VERSION, _leaders.c.version == templates.c.version, among(_leaders.c.position, IDS))
    .where(photos.c.stage != bindparam("stage"), faces.c.is_repeat.is_not(True))
)
_PLACES = (
    select(templates.c.position, *faces.c["id", "photo_id"])
    .join_from(templates, faces)
    .where(_VERSION, among(templates.c.position, IDS))
)
_HIDDEN = select(templates.c.position).where(_VERSION, templates.c.found_from > bindparam("position"))


class Enrolled(NamedTuple):
    face: int
    photo: int


@dataclass(frozen=True)
class Stored:
    connection: Connection
    version: str

    def load(self, position: int) -> bytes:
        """Empty where there is none, or where it was retired."""
        return bytes(self.connection.scalar(_DATA, {"version": self.version, "position": position}) or b"")

    def page(self, positions: Collection[int]) -> Sequence[AnyRow]:
        """Without the spare views and the retired templates."""
        rows = self.connection.execute(_PAGE, {"version": self.version, "ids": list(positions)})
        return sorted(rows, key=lambda row: row.position)

    def spares_of(self, positions: Collection[int], unless_at: Stage) -> Sequence[int]:
        """The spare views that follow these faces, and are pictures of their own."""
        given = {"version": self.version, "ids": list(positions), "stage": unless_at}
        return self.connection.scalars(_SPARES, given).all() if positions else ()

    def places(self, positions: Collection[int]) -> dict[int, Enrolled]:
        rows = self.connection.execute(_PLACES, {"version": self.version, "ids": list(positions)})
        return {position: Enrolled(face, photo) for position, face, photo in rows}

    def hidden_from(self, position: int) -> Sequence[int]:
        """The faces of the piles that were not yet complete when this position was given out."""
        return self.connection.scalars(_HIDDEN, {"version": self.version, "position": position}).all()

    def last_position(self) -> int:
        last = select(func.max(templates.c.position)).where(_VERSION)
        return self.connection.scalar(last, {"version": self.version}) or 0

    def first_live(self, position: int, days: int) -> int:
        """The first that was no older than `days` when this one was enrolled, or else is no older today."""
        if not days:
            return 1
        own = _ENROLLED_AT.correlate(None).scalar_subquery()
        is_live = templates.c.enrolled_at >= func.coalesce(own, func.now()) - timedelta(days=days)
        first = (
            select(templates.c.position)
            .where(_VERSION, is_live)
            .order_by(*templates.c["enrolled_at", "position"])
        )
        found = self.connection.scalar(first.limit(1), {"version": self.version, "position": position})
        return min(found or position, position)

    def fingerprint(self, position: int) -> str:
        """Tells this gallery from another version's, or from a restored one's."""
        enrolled = self.connection.scalar(_ENROLLED_AT, {"version": self.version, "position": position})
        return hashlib.sha256(f"{self.version} {enrolled and enrolled.timestamp()}".encode()).hexdigest()

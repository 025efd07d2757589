"""One version's templates in Postgres, by position."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, bindparam, func, select

from endgrain.db.database import IDS, AnyRow, among
from endgrain.db.tables import faces, photos, templates
from endgrain.domain import Stage

_VERSION = templates.c.version == bindparam("version")
_AT = _VERSION & (templates.c.position == bindparam("position"))
_DATA = select(templates.c.data).where(_AT)
_PAGE = (
    select(*templates.c["position", "data"])
    .join_from(templates, faces)
    .where(_VERSION, among(templates.c.position, IDS), faces.c.spare_of.is_(None))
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
_FACES = select(*templates.c["position", "face_id"]).where(_VERSION, among(templates.c.position, IDS))
_PHOTOS = _FACES.with_only_columns(templates.c.position, faces.c.photo_id).join_from(templates, faces)


@dataclass(frozen=True)
class Stored:
    connection: Connection
    version: str

    def load(self, position: int) -> bytes:
        """Empty where there is none."""
        return bytes(self.connection.scalar(_DATA, {"version": self.version, "position": position}) or b"")

    def page(self, positions: Collection[int]) -> Sequence[AnyRow]:
        """Without the spare views."""
        rows = self.connection.execute(_PAGE, {"version": self.version, "ids": list(positions)})
        return sorted(rows, key=lambda row: row.position)

    def spares_of(self, positions: Collection[int], unless_at: Stage) -> Sequence[int]:
        """The spare views that follow these faces, and are pictures of their own."""
        given = {"version": self.version, "ids": list(positions), "stage": unless_at}
        return self.connection.scalars(_SPARES, given).all() if positions else ()

    def faces_at(self, positions: Collection[int]) -> dict[int, int]:
        if not positions:
            return {}
        return dict(self.connection.execute(_FACES, {"version": self.version, "ids": list(positions)}).all())

    def photos_at(self, positions: Collection[int]) -> dict[int, int]:
        return dict(self.connection.execute(_PHOTOS, {"version": self.version, "ids": list(positions)}).all())

    def last_position(self) -> int:
        last = select(func.max(templates.c.position)).where(_VERSION)
        return self.connection.scalar(last, {"version": self.version}) or 0

    def first_live(self, position: int, days: int) -> int:
        """The first that was no older than `days` when this one was enrolled, or else is no older today."""
        if not days:
            return 1
        own = select(templates.c.enrolled_at).where(_AT).correlate(None).scalar_subquery()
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
        return hashlib.sha256(self.version.encode() + self.load(position)).hexdigest()

"""Passages on their way from the picker, through a spool, to Postgres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Generic, TypeVar
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection, func
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.text import storable
from endgrain.db.actors import actor_of
from endgrain.db.passage_tables import passage_frames, passages
from endgrain.ingest.receipts import receipt_for, stored_receipt

if TYPE_CHECKING:
    from endgrain.imaging.passing import Passage

Frame = TypeVar("Frame")

_NEW = insert(passages)
_NOTE = _NEW.on_conflict_do_update(
    index_elements=["key"],
    set_={
        "noted_at": func.now(),
        **{name: _NEW.excluded[name] for name in ("seen_until", "path", "organisation")},
    },
    where=_NEW.excluded.seen_until >= passages.c.seen_until,  # an older state may come after a newer one
)
_ADD_FRAME = insert(passage_frames).on_conflict_do_nothing()


class FrameRecord(BaseModel):
    receipt: UUID
    merit: float = 0
    centre: tuple[float, float] | None = None
    may_be_empty: bool = False


class PassageRecord(BaseModel):
    """The fields are those of `db/passage_tables.py`. Times are Unix times."""

    key: UUID
    name: str | None = None
    span: tuple[float, float] | None = None
    path: list[tuple[float, float, float]] = []
    follows: list[UUID] = []
    frames: list[FrameRecord] = []


@dataclass(frozen=True)
class Recorder(Generic[Frame]):
    """Names the passages of one picker."""

    run: UUID
    """Tells this picker's passages from any other's."""
    name_of: Callable[[Frame], str]
    """A passage's name, from its first frame."""
    receipt_of: Callable[[Frame], UUID]

    def key(self, number: int) -> UUID:
        return receipt_for(self.run, number)

    def record(self, passage: "Passage[Frame]") -> PassageRecord:
        return PassageRecord(
            key=self.key(passage.number),
            name=storable(self.name_of(passage.first) + (f"+{passage.abreast}" if passage.abreast else "")),
            span=passage.span,
            path=list(passage.path),
            follows=list(map(self.key, passage.follows)),
            frames=[
                FrameRecord(
                    receipt=self.receipt_of(view.frame),
                    merit=view.merit,
                    centre=view.centre,
                    may_be_empty=passage.may_be_empty,
                )
                for view in passage.best
            ],
        )


def store_passages(
    connection: Connection,
    records: Sequence[PassageRecord],
    camera: str | None = None,
    organisation: str | None = None,
) -> None:
    """Before their photos, so that no frame is ever taken for a lone photo. It may be done twice."""
    sender = actor_of(connection).organisation
    for record in records:
        since, until = [datetime.fromtimestamp(time, UTC) for time in record.span or ()] or (None, None)
        own = record.model_dump(include={"key", "name", "path", "follows"})
        seen = {"camera": camera, "seen_from": since, "seen_until": until}
        connection.execute(_NOTE, own | seen | {"organisation": organisation or sender})
        for frame in record.frames:
            ids = {"passage": record.key, "receipt": stored_receipt(sender, frame.receipt)}
            connection.execute(_ADD_FRAME, frame.model_dump(mode="json") | ids)

"""The frames of a video or a camera that nobody need take again, whatever they show."""

from sqlalchemy import ColumnElement, FromClause, exists, tuple_

from endgrain.basics.domain import PhotoStatus
from endgrain.db.passage_tables import passage_frames
from endgrain.db.tables import faces, photos


def is_poor(face: FromClause) -> ColumnElement[bool]:
    """It cannot be used, and is not merely a sliver of a neighbour."""
    problems = face.c.problems
    return problems.contains([{"blocking": True}]) & ~problems.contains(
        [{"gate": "cut_off", "blocking": True}]
    )


def is_surplus() -> ColumnElement[bool]:
    """Of a photo: it shows the empty scene, or another frame stands for each log that it was kept for."""
    own, other = passage_frames.alias("own"), passage_frames.alias("other")
    its_photo, face = photos.alias("its_photo"), faces.alias("any_face")

    def has_face(photo: FromClause, *which: ColumnElement[bool]) -> ColumnElement[bool]:
        its_own = (face.c.photo_id == photo.c.id) & face.c.number.is_not(None)
        return exists().where(its_own, *which).correlate(photo)

    def is_good(photo: FromClause) -> ColumnElement[bool]:
        return has_face(photo, face.c.matchable) & ~has_face(photo, is_poor(face))

    is_better = tuple_(other.c.merit, other.c.receipt) > tuple_(own.c.merit, own.c.receipt)
    has_stand_in = (
        exists()
        .where(other.c.passage == own.c.passage, other.c.receipt != own.c.receipt)
        .where(its_photo.c.receipt == other.c.receipt, ~its_photo.c.is_withdrawn)
        .where(is_good(its_photo) | is_better)
        .correlate(own)
    )
    is_kept = exists().where(own.c.receipt == photos.c.receipt).correlate(photos)
    is_needed = is_kept.where(~has_stand_in, ~own.c.may_be_empty | has_face(photos))
    is_read = photos.c.passage.is_not(None) & (photos.c.status == PhotoStatus.DONE)
    return is_read & ~is_good(photos) & is_kept & ~is_needed

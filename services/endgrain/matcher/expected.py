"""The ends that a photo's face is likeliest to be, by a delivery's papers. They are searched first.

Papers only say where to look. An end that they lead to must still be verified, against a threshold that is
the same whatever they declare.
"""

import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, select, true, union

from endgrain.basics.domain import AFTER_FOREST, HOST, Stage, Verdict
from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.findings import COUNTS, touching
from endgrain.db.custody_tables import deliveries
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import faces, jobs, photos, templates
from endgrain.matcher.stored import Stored
from endgrain.matching.method import KeyRange
from endgrain.matching.policy import AS_EXPECTED, MOST_EXPECTED
from endgrain.queues.jobs import in_lane
from endgrain.queues.steps import Lane, Step

LATEST_FRAMES = 100
"""Of a camera's earlier faces, so many are searched with the expected ends, in case it shows one again."""
REMEMBERED_SECONDS = 30

_IN_FOREST = photos.c.stage == Stage.FOREST


class Expected(NamedTuple):
    """By position."""

    ends: tuple[int, ...] = ()
    frames: tuple[int, ...] = ()
    """Its camera's latest, and any that wait for the matcher. They have the whole gallery's threshold."""


NOTHING = Expected()


class Expectations:
    """A matcher's. It remembers what a camera's delivery leads to, since a truck's logs come in a row."""

    def __init__(self) -> None:
        self._since, self._remembered = time.monotonic(), dict[tuple[str, ...], tuple[int, ...]]()

    def of(self, stored: Stored, photo: AnyRow, scope: KeyRange, may_remember: bool = False) -> Expected:
        """What is remembered may lack the newest ends, so it serves only where a fresh look can follow."""
        if scope.size <= MOST_EXPECTED:
            return NOTHING
        if photo.searched_version and (found := _found_as_expected(stored, photo.photo_id, scope)):
            # Papers that have changed since give no second try, unless an operator asks for one.
            led_to = _led_to(stored, photo, scope) if photo.all_ages else ()
            return Expected(tuple(dict.fromkeys(found + led_to))[:MOST_EXPECTED])
        if (now := time.monotonic()) > self._since + REMEMBERED_SECONDS:
            self._since, self._remembered = now, {}
        key = stored.version, photo.stage, photo.delivery
        ends = (may_remember and self._remembered.get(key)) or _led_to(stored, photo, scope)
        if not (ends and photo.camera and photo.stage in AFTER_FOREST):
            return Expected(ends)
        self._remembered[key] = ends
        return Expected(ends, _latest_frames(stored, photo, scope))


def in_review(stored: Stored, positions: Collection[int]) -> set[int]:
    """Those of these faces that the whole gallery's threshold has put in review with another of them."""
    position_of = {place.face: position for position, place in stored.places(positions).items()}
    return {
        position_of[face]
        for row in touching(stored.connection, position_of, at_both_ends=True)
        if row.verdict == Verdict.REVIEW and row.gallery_size != AS_EXPECTED
        for face in (row.first_face_id, row.second_face_id)
    }


def _led_to(stored: Stored, photo: AnyRow, scope: KeyRange) -> tuple[int, ...]:
    """Each lead gives its newest ends, until there are enough."""
    ends: dict[int, None] = {}
    for lead in (_to_receipts if photo.stage == Stage.FOREST else _to_forest)(stored.connection, photo):
        if len(ends) < MOST_EXPECTED:
            newest = _positions(stored, scope).where(lead).order_by(photos.c.id.desc()).limit(MOST_EXPECTED)
            ends |= dict.fromkeys(stored.connection.scalars(newest))
    return tuple(ends)[:MOST_EXPECTED]


def _latest_frames(stored: Stored, photo: AnyRow, scope: KeyRange) -> tuple[int, ...]:
    own = (photos.c.camera == photo.camera) & (photos.c.organisation == photo.organisation)
    latest = _positions(stored, scope).where(own).order_by(photos.c.received_at.desc()).limit(LATEST_FRAMES)
    on_line = select(jobs.c.photo_id).where(in_lane(Lane(Step.MATCH, is_line=True)))
    unlinked = _positions(stored, scope).where(among(photos.c.id, stored.connection.scalars(on_line)))
    return (*stored.connection.scalars(latest), *stored.connection.scalars(unlinked))


def _found_as_expected(stored: Stored, photo_id: int, scope: KeyRange) -> tuple[int, ...]:
    own = stored.connection.scalars(select(faces.c.id).where(faces.c.photo_id == photo_id)).all()
    rows = [row for row in touching(stored.connection, own) if row.gallery_size == AS_EXPECTED]
    found = {face for row in rows for face in (row.first_face_id, row.second_face_id)} - {*own}
    query = select(templates.c.position).where(templates.c.version == stored.version)
    return tuple(
        filter(scope.holds, stored.connection.scalars(query.where(among(templates.c.face_id, found))))
    )


def _positions(stored: Stored, scope: KeyRange) -> Select[int]:
    return (
        select(templates.c.position)
        .select_from(photos.join(faces).join(templates))
        .where(templates.c.version == stored.version, faces.c.spare_of.is_(None), COUNTS)
        .where(templates.c.position >= scope.first, templates.c.position < scope.below)
    )


def _to_forest(connection: Connection, photo: AnyRow) -> Iterator[ColumnElement[bool]]:
    """From a received end, the narrowest lead first."""
    if photo.stage not in AFTER_FOREST or photo.delivery is None:
        return
    yield (photos.c.delivery == photo.delivery) & (photos.c.stage != photo.stage)
    papers = connection.execute(select(deliveries).where(deliveries.c.name == photo.delivery)).first()
    if papers is None:
        return
    lines = [*(papers.declared or ()), *(papers.lots or ())]
    for column, named in ((photos.c.tag, set()), (photos.c.site, {papers.site})):
        if names := {*named, *(line.get(column.name) for line in lines)} - {None}:
            yield _IN_FOREST & one_of(column, names)
    if papers.organisation != HOST:
        yield _IN_FOREST & _is_of(papers.organisation)


def _to_receipts(connection: Connection, photo: AnyRow) -> Iterator[ColumnElement[bool]]:
    """The same leads backwards, for a forest photo that comes after the mill's."""
    received = photos.c.stage.in_(AFTER_FOREST) & _since_too_many(connection, photo)
    if photo.delivery:
        yield received & (photos.c.delivery == photo.delivery)
    by_tag = [deliveries.c.declared.contains([{"tag": photo.tag}])]
    by_site = [each.contains([{"site": photo.site}]) for each in deliveries.c["declared", "lots"]]
    for is_known, tests in (
        (photo.tag, by_tag),
        (photo.site, [deliveries.c.site == photo.site, *by_site]),
        (photo.organisation != HOST, [deliveries.c.organisation == photo.organisation]),
    ):
        named = union(*(select(deliveries.c.name).where(each) for each in tests))
        if is_known and (names := connection.scalars(named).all()):
            yield received & one_of(photos.c.delivery, names)


def _since_too_many(connection: Connection, photo: AnyRow) -> ColumnElement[bool]:
    """A received end expects only so many of a supplier's later ones, since each is a further try at it."""
    if photo.organisation == HOST:
        return true()
    earlier = select(photos.c.id).join(faces).where(_IN_FOREST, _is_of(photo.organisation), faces.c.matchable)
    too_many = earlier.order_by(photos.c.id.desc()).offset(MOST_EXPECTED).limit(1)
    return photos.c.id > (connection.scalar(too_many.where(photos.c.id <= photo.photo_id)) or 0)


def _is_of(supplier: str) -> ColumnElement[bool]:
    return (photos.c.organisation == supplier) & (photos.c.organisation != HOST)  # which lets the index serve

"""Giving a scanner's log its faces, and then its one final answer."""

import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import permutations
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, any_, exists, func, or_, select, tuple_, union_all, update

from endgrain.basics.domain import COPY, HOST, PhotoStatus, Relation, Stage, Verdict
from endgrain.custody.answers.search import LogCard, cards_shown_to
from endgrain.custody.common.naming import Names
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.corrections.claims import move_to_delivery
from endgrain.custody.corrections.reliance import on_photo
from endgrain.custody.history.entries import act_as
from endgrain.custody.line.asking import SHORTEST_ROUND, has_number
from endgrain.custody.line.finding import Found, Miss, log_in_photo, passing_log
from endgrain.custody.line.scans import Answer
from endgrain.custody.linking.decisions import held_decisions
from endgrain.custody.linking.regroup import regroup
from endgrain.db.actors import Actor
from endgrain.db.database import AnyRow, Database, among
from endgrain.db.line_tables import line_logs
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import ORIGINAL_ID, faces, findings, photos

_OPEN = select(line_logs).where(line_logs.c.is_open).order_by(line_logs.c.id)
_PASSED = func.coalesce(line_logs.c.passed_at, line_logs.c.received_at)
LOOKED_BACK = 3
"""Of the open logs before one, so many are looked at. Each of those has its own look further back."""
_HAS_PICTURE = exists().where(photos.c.id == any_(line_logs.c.photo_ids))
_HAS_PENDING_PICTURE = _HAS_PICTURE.where(photos.c.status == PhotoStatus.PENDING)
REST = 3
"""So many times as long as a look in vain took of the CPU."""


class Earlier(NamedTuple):
    """A log that passed before another and has not been given its faces yet."""

    has_just_passed: bool
    ends: Sequence[Found | None]

    @property
    def faces(self) -> list[int]:
        return [face for end in self.ends if end for face in end.faces]


def answer_or_rest(database: Database, only: Collection[int] | None = None) -> None:
    """For a loop. Looking at a long backlog then leaves most of the CPU to those who clear it."""
    began = time.thread_time()
    if not answer_open(database, only):
        time.sleep(REST * (time.thread_time() - began))


def answer_open(database: Database, only: Collection[int] | None = None) -> int:
    """Answers and counts those whose pictures have their results. Whoever waits for one may call this."""
    database, query = database.acting_as(Actor()), _OPEN.where(~_HAS_PENDING_PICTURE)
    with database.snapshot() as connection:
        rows = connection.execute(query if only is None else query.where(among(line_logs.c.id, only))).all()
        ready = [row.id for row in rows if _when_ready(connection, row)]
    for number in ready:
        with database.transaction() as connection:
            hold(connection, Lock.GROUPING)
            row = connection.execute(_OPEN.where(line_logs.c.id == number)).one_or_none()
            if row and (read := _when_ready(connection, row)):
                ends, earlier = read
                _close(connection, row, [_unless_numbered(connection, row, end, earlier) for end in ends])
    return len(ready)


def _when_ready(connection: Connection, scan: AnyRow) -> tuple[list[Found], list[Earlier]] | None:
    """Its ends and the logs just before it, which it might show. None until all of them are read."""
    ends = _ends_so_far(connection, scan)
    if None in ends:
        return None
    earlier = _open_before(connection, scan, line_logs.c.answer.is_(None))
    if any(None in each.ends for each in earlier):
        return None
    return [end for end in ends if end], earlier


def _ends_so_far(connection: Connection, scan: AnyRow) -> list[Found | None]:
    if scan.photo_ids:
        return [log_in_photo(connection, scan.camera, photo_id) for photo_id in scan.photo_ids]
    return [passing_log(connection, scan.camera, scan.passed_at)]


def _open_before(connection: Connection, scan: AnyRow, which: ColumnElement[bool]) -> list[Earlier]:
    order, when = (_PASSED, line_logs.c.id), scan.passed_at or scan.received_at
    before = select(line_logs, (when - SHORTEST_ROUND <= _PASSED).label("has_just_passed")).where(
        line_logs.c.is_open,
        which,
        line_logs.c.camera == scan.camera,
        line_logs.c.organisation == scan.organisation,
        tuple_(*order) < (when, scan.id),
        ~has_number(scan.number, scan.passed_at),
    )
    rows = connection.execute(before.order_by(*(each.desc() for each in order)).limit(LOOKED_BACK)).all()
    return [Earlier(row.has_just_passed, _ends_so_far(connection, row)) for row in rows]


def _unless_numbered(connection: Connection, scan: AnyRow, end: Found, earlier: Sequence[Earlier]) -> Found:
    """A frozen camera, or a scanner that is out of step, would give this log the origin of the one before."""
    if not end.faces:
        return end
    # A repeated view has a finding only with the view that stands for it.
    leaders = select(faces.c.spare_of).where(among(faces.c.id, end.faces), faces.c.is_repeat)
    own, sides = [*end.faces, *connection.scalars(leaders)], findings.c["first_face_id", "second_face_id"]

    def among_alike(finding: ColumnElement[bool]) -> ColumnElement[bool]:
        alike = (select(there).where(among(here, own), finding) for here, there in permutations(sides))
        return faces.c.id.in_(union_all(select(func.unnest(own)), *alike))

    is_numbered = exists().where(
        line_logs.c.id == faces.c.line_log_id,
        line_logs.c.organisation == scan.organisation,
        ~has_number(scan.number, scan.passed_at),
    )
    when = scan.passed_at or scan.received_at
    has_just_passed = is_numbered.where(
        line_logs.c.camera == scan.camera, _PASSED.between(when - SHORTEST_ROUND, when + SHORTEST_ROUND)
    )
    is_copy = findings.c.measures[COPY].as_float() > 0
    is_match = (findings.c.verdict == Verdict.MATCH) & (findings.c.relation != Relation.MIRRORED)
    # However many logs wait in between, an open one whose own picture shows this end is looked at too.
    shown_in = select(faces.c.photo_id).where(among_alike(is_copy | is_match))
    shows_it = _HAS_PICTURE.where(ORIGINAL_ID.in_(shown_in))
    earlier = [*earlier, *_open_before(connection, scan, shows_it)]
    awaited = [face for each in earlier for face in each.faces]
    just_awaited = [face for each in earlier if each.has_just_passed for face in each.faces]
    same_picture = select(faces.c.id).where(among_alike(is_copy), is_numbered | among(faces.c.id, awaited))
    same_end = select(faces.c.id).where(
        among_alike(is_match), has_just_passed | among(faces.c.id, just_awaited)
    )
    is_taken = connection.scalar(union_all(same_picture, same_end).limit(1))
    return Found(miss=Miss.ALREADY_NUMBERED) if is_taken else end


def _close(connection: Connection, scan: AnyRow, ends: Sequence[Found]) -> None:
    act_as(connection, scan.sender, f"the scanner's log {scan.number}")
    if face_ids := [face for end in ends for face in end.faces]:
        connection.execute(update(faces).where(among(faces.c.id, face_ids)).values(line_log_id=scan.id))
        if scan.delivery and not scan.photo_ids:
            _give_delivery(connection, scan, face_ids)
        regroup(connection, face_ids)
    values: dict[str, object] = {"is_open": False}
    if scan.answer is None:  # otherwise a picture that had failed has now been read
        answer = _answer(connection, scan.organisation, ends)
        values |= {"answer": answer.model_dump(mode="json"), "answered_at": datetime.now(UTC)}
    connection.execute(update(line_logs).where(line_logs.c.id == scan.id).values(values))


def _give_delivery(connection: Connection, scan: AnyRow, face_ids: Collection[int]) -> None:
    """To frames that the camera took by itself. As with an unloading, not once a buyer has relied on them."""
    frames = select(photos).where(
        photos.c.id.in_(select(faces.c.photo_id).where(among(faces.c.id, face_ids))),
        or_(photos.c.delivery.is_(None), photos.c.by_unloading),
    )
    rows, me = connection.execute(frames.order_by(photos.c.id)).all(), scan.organisation
    if rows and (me == HOST or not any(on_photo(connection, row) - {me} for row in rows)):
        delivery = Names(connection, me).received(scan.delivery, may_ask=False)
        move_to_delivery(connection, [(row, delivery) for row in rows], by_unloading=False)


def _answer(connection: Connection, organisation: str, ends: Sequence[Found]) -> Answer:
    held = held_decisions(connection, [face for end in ends for face in end.faces])
    by_end = [[log for face in end.faces if (log := held[face].log)] for end in ends]
    shown = cards_shown_to(connection, organisation, [log for own in by_end for log in own])
    cards = [shown[log] for own in by_end for log in own if log in shown]
    if not cards:
        miss = next((end.miss for end in ends if end.miss), Miss.UNUSABLE)
        return Answer(origin_grade=OriginGrade.NONE, problem=miss)
    best = min(cards, key=_doubt)
    return Answer(
        **best.model_dump(include={"log", "origin_grade", "sites", "other_end"}),
        flags=sorted({flag.kind for card in cards for flag in card.open_flags}),
        in_review=any(card.in_review for card in cards),
    )


def _doubt(card: LogCard) -> tuple[int, bool]:
    return card.origin_grade.rank, Stage.FOREST not in card.stages

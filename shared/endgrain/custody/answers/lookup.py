"""Search by photo. The workers answer it through a row that is then removed, so nothing is enrolled."""

import time
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, delete, func, insert, select, update

from endgrain.backend import Backend
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.linking.settling import reading
from endgrain.custody.linking.sightings import sightings_of
from endgrain.db.database import AnyRow
from endgrain.db.records import lookups
from endgrain.domain import Relation, Stage, Verdict
from endgrain.errors import EndgrainError, ServerUnavailable
from endgrain.imaging.decode import CHECK_SIDE, UnreadablePhoto, decode
from endgrain.matching.policy import Stages, upheld
from endgrain.queues.steps import Step
from endgrain.text import storable

POLL_SECONDS = 0.1
ABANDONED = timedelta(hours=1)

Values = dict[str, Any]
Half = Callable[[Connection, AnyRow], Values]
"""Takes a lookup's row, and gives its new values."""


class Task(StrEnum):
    """Each shares the queue of the step whose worker has the models or the index in memory."""

    DESCRIBE = "lookup_faces"
    SEARCH = "lookup_logs"


class Candidate(BaseModel):
    log: LogCard
    face: int
    verdict: Verdict
    score: float
    basis: str
    relation: str
    is_copy: bool = False
    """The photo is the very picture that the face was enrolled from."""
    reason: str | None = None
    """Why a face that agrees is still for review."""


class FoundFace(BaseModel):
    polygon: list[list[int]]
    verdict: Verdict
    """`match` only if exactly one log matches."""
    reason: str | None
    candidates: list[Candidate]


def look_up(
    backend: Backend, data: bytes, all_ages: bool = False, stage: Stage | None = None
) -> list[FoundFace]:
    """Each face in the photo, largest first, with the logs that it resembles. It is from this `stage`."""
    try:
        decode(data, CHECK_SIDE)
    except UnreadablePhoto as error:
        raise EndgrainError(f"The photo cannot be searched for: {error}.") from None
    with backend.database.transaction() as connection:
        connection.execute(delete(lookups).where(lookups.c.asked_at < func.now() - ABANDONED))
        lookup_id = connection.execute(
            insert(lookups).values(photo=data, all_ages=all_ages).returning(lookups.c.id)
        ).scalar_one()
    try:
        _send(backend, Task.DESCRIBE, lookup_id)
        answer = _await(backend, lookup_id)
    finally:
        with backend.database.transaction() as connection:
            connection.execute(delete(lookups).where(lookups.c.id == lookup_id))
    with reading(backend.database) as connection:
        return [_found(connection, face, stage) for face in answer]


def serve_lookups(backend: Backend, task: Task, half: Half) -> None:
    """Register a worker's half of the search. Until it is `finished`, the row goes on to the matcher."""

    def run(lookup_id: int) -> None:
        this = lookups.c.id == lookup_id
        with backend.database.transaction() as connection:
            row = connection.execute(select(lookups).where(this)).one_or_none()
            if row is None:  # its asker gave up
                return
            try:
                values = half(connection, row)
            except Exception as error:  # the asker is waiting, and is told whatever it was
                values = {"finished": True, "error": storable(f"{type(error).__name__}: {error}")}
            connection.execute(update(lookups).where(this).values({"photo": None} | values))
        if not values.get("finished"):
            _send(backend, Task.SEARCH, lookup_id)

    backend.broker.celery.task(run, name=task.value)


def _send(backend: Backend, task: Task, lookup_id: int) -> None:
    backend.broker.ping()
    step = Step.SEGMENT if task is Task.DESCRIBE else Step.MATCH
    backend.broker.celery.send_task(task.value, args=[lookup_id], queue=step.value, priority=0)


def _await(backend: Backend, lookup_id: int) -> list[Values]:
    deadline = time.monotonic() + backend.settings.patience_seconds
    answered = select(*lookups.c["faces", "error"]).where(lookups.c.id == lookup_id, lookups.c.finished)
    while time.monotonic() < deadline:
        with backend.database.connect() as connection:
            if row := connection.execute(answered).one_or_none():
                if row.error:
                    raise EndgrainError(f"The search failed: {row.error}")
                return list(row.faces)
        time.sleep(POLL_SECONDS)
    raise ServerUnavailable("No worker answered the search. See `endgrain status`.")


def _found(connection: Connection, face: Values, stage: Stage | None) -> FoundFace:
    seen = {
        each.row.face: each
        for each in sightings_of(connection, [hit["face"] for hit in face.get("hits", ())])
    }
    cards = cards_of(connection, [each.row.log for each in seen.values()])
    candidates = [
        _candidate(hit, cards[known.row.log], (stage, known.stage))
        for hit in face.get("hits", ())
        if (known := seen.get(hit["face"])) and known.row.log in cards and not known.row.suspect_of
    ]
    best: dict[str, Candidate] = {}
    # A mirror image of a log's end is like that log's disc too, so one objection speaks for the whole log.
    for each in sorted(candidates, key=lambda each: (each.reason is None, -each.score)):
        best.setdefault(each.log.log, each)
    ranked = sorted(best.values(), key=lambda each: -each.score)
    matches = sum(each.verdict is Verdict.MATCH for each in ranked)
    verdict = Verdict.MATCH if matches == 1 else Verdict.REVIEW if ranked else Verdict.NO_MATCH
    return FoundFace(
        polygon=face["polygon"],
        verdict=Verdict.UNUSABLE if face["reason"] else verdict,
        reason=face["reason"] or (ranked[0].reason if verdict is Verdict.REVIEW else None),
        candidates=ranked,
    )


def _candidate(hit: Values, log: LogCard, stages: Stages) -> Candidate:
    verdict, reason = upheld(Verdict(hit["verdict"]), Relation(hit["relation"]), hit["is_copy"], stages)
    return Candidate(**hit | {"log": log, "verdict": verdict, "reason": reason})

"""Search by photo. A vision worker and then a matcher are asked, and nothing is stored or enrolled."""

import time

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Connection

from endgrain.basics.domain import Basis, Relation, Stage, Verdict
from endgrain.basics.errors import EndgrainError, ServerUnavailable
from endgrain.basics.text import N_
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.words import FlagKind
from endgrain.custody.linking.settling import reading
from endgrain.custody.linking.sightings import sightings_of
from endgrain.imaging.cost import check
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.matching.policy import Stages, upheld
from endgrain.queues.steps import Step
from endgrain.servers.backend import Backend

CLAIMED_TWICE = N_("this end is claimed twice, for different sites")
DESCRIBE, SEARCH = "lookup_faces", "lookup_logs"
"""Celery tasks. Each shares the queue of the step whose worker has the models or the index in memory."""


class Hit(BaseModel):
    face: int
    verdict: Verdict
    score: float
    basis: Basis
    relation: Relation
    is_copy: bool


class Sought(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    polygon: list[list[int]]
    reason: str | None
    template: bytes | None
    """None once it has been searched for."""
    hits: list[Hit] = []


class Lookup(BaseModel):
    """What the workers hand on."""

    version: str
    faces: list[Sought] = []
    refusal: str | None = None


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
    claimed_twice: bool
    """It matches an end that two sites claim."""
    candidates: list[Candidate]


def look_up(
    backend: Backend, data: bytes, all_ages: bool = False, stage: Stage | None = None
) -> list[FoundFace]:
    """Each face in the photo, largest first, with the logs that it resembles. It is from this `stage`."""
    try:
        check(data)
    except UnreadablePhoto as error:
        raise _refusal(str(error)) from None
    deadline = time.monotonic() + backend.settings.patience_seconds
    lookup = _ask(backend, DESCRIBE, Step.SEGMENT, data)
    while any(face.template for face in lookup.faces):
        if time.monotonic() > deadline:
            raise ServerUnavailable("The matcher is still loading its index. See `endgrain status`.")
        lookup = _ask(backend, SEARCH, Step.MATCH, lookup.model_dump_json().encode(), all_ages)
    with reading(backend.database) as connection:
        return [_found(connection, face, stage) for face in lookup.faces]


def _ask(backend: Backend, task: str, step: Step, data: bytes, *more: object) -> Lookup:
    seconds = backend.settings.patience_seconds
    with backend.broker.lending(data, seconds) as key:
        answer = backend.broker.ask(task, step, [key, *more], seconds)
    if not answer:
        raise ServerUnavailable(f"The search failed in the {step} worker. Its journal says why.")
    if (lookup := Lookup.model_validate_json(answer)).refusal:
        raise _refusal(lookup.refusal)
    return lookup


def _refusal(reason: str) -> EndgrainError:
    return EndgrainError(f"The photo cannot be searched for: {reason}.")


def _found(connection: Connection, face: Sought, stage: Stage | None) -> FoundFace:
    seen = {each.row.face: each for each in sightings_of(connection, [hit.face for hit in face.hits])}
    cards = cards_of(connection, [each.row.log for each in seen.values()])
    candidates = [
        _candidate(hit, cards[known.row.log], (stage, known.stage))
        for hit in face.hits
        if (known := seen.get(hit.face)) and known.row.log in cards and not known.row.suspect_of
    ]
    best: dict[str, Candidate] = {}
    # A mirror image of a log's end is like that log's disc too, so one objection speaks for the whole log.
    for each in sorted(candidates, key=lambda each: (each.reason is None, -each.score)):
        best.setdefault(each.log.log, each)
    ranked = sorted(best.values(), key=lambda each: -each.score)
    matches = sum(each.verdict is Verdict.MATCH for each in ranked)
    verdict = Verdict.MATCH if matches == 1 else Verdict.REVIEW if ranked else Verdict.NO_MATCH
    is_contested = any(
        flag.kind is FlagKind.TWO_SITES
        for each in ranked
        if each.verdict is Verdict.MATCH
        for flag in each.log.open_flags
    )
    doubt = CLAIMED_TWICE if is_contested else ranked[0].reason if ranked else None
    return FoundFace(
        polygon=face.polygon,
        verdict=Verdict.UNUSABLE if face.reason else verdict,
        reason=face.reason or (doubt if verdict is Verdict.REVIEW else None),
        claimed_twice=is_contested,
        candidates=ranked,
    )


def _candidate(hit: Hit, log: LogCard, stages: Stages) -> Candidate:
    verdict, reason = upheld(hit.verdict, hit.relation, hit.is_copy, stages)
    return Candidate(**hit.model_dump() | {"log": log, "verdict": verdict, "reason": reason})

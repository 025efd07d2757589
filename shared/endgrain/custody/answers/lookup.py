"""Search by photo. A vision worker and then a matcher are asked, and nothing is stored or enrolled."""

import time

from pydantic import BaseModel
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
"""Celery tasks. Each is asked of the step whose worker has the models or the index in memory."""


class Hit(BaseModel):
    face: int
    verdict: Verdict
    score: float
    basis: Basis
    relation: Relation
    is_copy: bool


class Sought(BaseModel):
    polygon: list[list[int]]
    reason: str | None
    template_key: str | None
    """Under which the broker has its template. None if the face is unusable."""


class Lookup(BaseModel):
    """A vision worker's answer."""

    version: str
    faces: list[Sought] = []
    refusal: str | None = None


class Searched(BaseModel):
    """A matcher's answer for one face."""

    hits: list[Hit] | None = None
    """None while its index is still loading."""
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
    """Each face in the photo, with the logs that it resembles. It is from this `stage`."""
    try:
        check(data)
    except UnreadablePhoto as error:
        raise _refusal(str(error)) from None
    lookup = _describe(backend, data)
    try:
        hits = [_search(backend, face, lookup.version, all_ages) for face in lookup.faces]
    finally:
        backend.broker.forget(*(face.template_key for face in lookup.faces if face.template_key))
    with reading(backend.database) as connection:
        return [_found(connection, face, own, stage) for face, own in zip(lookup.faces, hits, strict=True)]


def _describe(backend: Backend, data: bytes) -> Lookup:
    key = backend.broker.lend(data, backend.settings.patience_seconds)
    try:
        lookup = Lookup.model_validate_json(_ask(backend, DESCRIBE, Step.SEGMENT, key))
    finally:
        backend.broker.forget(key)
    if lookup.refusal:
        raise _refusal(lookup.refusal)
    return lookup


def _search(backend: Backend, face: Sought, version: str, all_ages: bool) -> list[Hit]:
    """Each face is a question of its own, so that the line and other photos have their turns in between."""
    if face.template_key is None:
        return []
    deadline = time.monotonic() + backend.settings.patience_seconds
    while time.monotonic() < deadline:
        answer = _ask(backend, SEARCH, Step.MATCH, face.template_key, version, all_ages)
        if (searched := Searched.model_validate_json(answer)).refusal:
            raise _refusal(searched.refusal)
        if searched.hits is not None:
            return searched.hits
    raise ServerUnavailable("The matcher is still loading its index. See `endgrain status`.")


def _ask(backend: Backend, task: str, step: Step, *arguments: object) -> bytes:
    if not (answer := backend.broker.ask(task, step, list(arguments), backend.settings.patience_seconds)):
        raise ServerUnavailable(f"The search failed in the {step} worker. Its journal says why.")
    return answer


def _refusal(reason: str) -> EndgrainError:
    return EndgrainError(f"The photo cannot be searched for: {reason}.")


def _found(connection: Connection, face: Sought, hits: list[Hit], stage: Stage | None) -> FoundFace:
    seen = {each.row.face: each for each in sightings_of(connection, [hit.face for hit in hits])}
    cards = cards_of(connection, [each.row.log for each in seen.values()])
    candidates = [
        _candidate(hit, cards[known.row.log], (stage, known.stage))
        for hit in hits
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

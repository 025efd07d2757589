"""The routes of the capture app, which are all that a phone's token opens."""

import hashlib
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Form, HTTPException, Request, UploadFile
from pydantic import AwareDatetime, BaseModel, Field, StringConstraints
from sqlalchemy import Connection, select

from endgrain.api import logs
from endgrain.api.bodies import with_contents
from endgrain.api.capture_setup import PhoneSetup, setup_for, stages_of
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_SEARCH
from endgrain.api.quotas import HASHES, quotas_of
from endgrain.api.turns import SEARCHING, UPLOADING
from endgrain.basics.domain import PhotoStatus, Stage, Verdict
from endgrain.custody.answers.lookup import FoundFace
from endgrain.custody.answers.results import PhotoResult, photos_numbered
from endgrain.custody.answers.search import cards_of
from endgrain.custody.common import records
from endgrain.custody.common.words import CheckResult, FlagKind, Name, OriginGrade, Right
from endgrain.custody.linking.grade import Reason
from endgrain.custody.linking.settling import reading
from endgrain.db.tables import photos
from endgrain.imaging.decode import MAX_BYTES
from endgrain.imaging.metadata import Capture
from endgrain.ingest.announcing import announce
from endgrain.ingest.intake import receive
from endgrain.ingest.origin import Origin
from endgrain.ingest.receipts import receipt_for, stored_receipt
from endgrain.leaf_intake.photos import leaf_results, receive_leaf
from endgrain.loads.numbering import reading_order
from endgrain.queues.steps import LEAF_STAGE

phones, recorders, inspectors = (
    guarded(right, tags=["Capture"]) for right in (Right.USE_APP, Right.CAPTURE, Right.INSPECT)
)
senders = guarded(Right.CAPTURE, stores=True, tags=["Capture"])

MOST_AT_ONCE = 1000
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Hashes(records.Form):
    hashes: list[Sha256] = Field(max_length=MOST_AT_ONCE)


class Keys(records.Form):
    keys: list[UUID] = Field(max_length=MOST_AT_ONCE)


class Captured(records.Form):
    file: UploadFile
    key: UUID = Field(description="Chosen by the phone. The same key again gives the same photo")
    sha256: Sha256
    stage: Stage | Literal["leaf"]
    site: Name | None = None
    delivery: Name | None = None
    tag: Name | None = None
    taken_at: AwareDatetime = Field(description="Like the position, it is the phone's own reading")
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    accuracy_m: float | None = Field(None, ge=0, allow_inf_nan=False)


class CheckedStump(BaseModel):
    """It changes when a log that fits is received later."""

    log: str
    verdict: Verdict
    spot_check: CheckResult | None
    """Null if its log is not one that the phone's organisation has bought."""
    sites: list[str]
    origin_reasons: list[Reason]
    flags: list[FlagKind]


class NamedLeaf(BaseModel):
    species: str | None
    has_leaf: bool


class Sent(BaseModel):
    key: UUID
    sha256: str | None
    """Of what is stored. The phone keeps its copy unless this is the photo's."""
    status: PhotoStatus
    reason: str | None
    sentence: str | None
    stumps: list[CheckedStump]
    leaf: NamedLeaf | None
    """Once a leaf has its answer."""


class InspectedEnd(BaseModel):
    """The fields after `reason` are the matching log's. An end in review may have the flag `two_sites`."""

    number: int
    polygon: list[list[int]]
    verdict: Verdict
    reason: str | None
    log: str | None = None
    origin_grade: OriginGrade | None = None
    origin_reasons: list[Reason] = []
    sites: list[str] = []
    deliveries: list[str] = []
    tags: list[str] = []
    flags: list[FlagKind] = []


@phones.get("/capture/setup")
def setup(backend: Servers, caller: Caller) -> PhoneSetup:
    """What the phone needs while it has no signal."""
    with backend.database.snapshot() as connection:
        return setup_for(connection, caller)


@recorders.post("/capture/hashes")
def announce_hashes(request: Request, backend: Servers, caller: Caller, given: Hashes) -> Hashes:
    """Put photos on record by their SHA-256, ahead of their bytes."""
    with backend.database.transaction() as connection:
        quotas_of(request).spend(caller, HASHES, announce(connection, set(given.hashes)))
    return given


@senders.post("/capture/photos", status_code=202, max_body_size=MAX_BYTES + 100_000, dependencies=[UPLOADING])
def send_photo(
    backend: Servers, caller: Caller, form: Annotated[Captured, Form(media_type="multipart/form-data")]
) -> Sent:
    """Store one photo, with the phone's own time and position. A leaf is attached to the site."""
    stage = Stage.FOREST if form.stage == LEAF_STAGE else Stage(form.stage)
    if stage not in stages_of(caller):
        raise HTTPException(403, f"The {caller.role} role may not send a {form.stage} photo.")
    origin = Origin(
        stage,
        **form.model_dump(include={"site", "delivery", "tag", "accuracy_m"}),
        device=Capture(form.taken_at, form.latitude, form.longitude),
    )

    def take(data: bytes, name: str) -> int:
        if hashlib.sha256(data).hexdigest() != form.sha256:
            raise HTTPException(400, "The file does not have the given SHA-256.")
        if form.stage == LEAF_STAGE:
            return receive_leaf(backend, data, name, form.site, origin=origin, receipt=_receipt(form.key))
        return receive(backend, data, name, origin, _receipt(form.key))

    with_contents(backend, form.file, take)
    return results(backend, caller, Keys(keys=[form.key]))[0]


@recorders.post("/capture/results")
def results(backend: Servers, caller: Caller, asked: Keys) -> list[Sent]:
    """Those of the photos with these keys that have arrived."""
    keys = {stored_receipt(caller.organisation, _receipt(key)): key for key in asked.keys}
    with reading(backend.database) as connection:
        rows = connection.execute(select(photos).where(photos.c.receipt.in_(keys))).all()
        found = photos_numbered(connection, [row.id for row in rows])
        leaves = leaf_results(connection, [row.id for row in rows if row.stage == LEAF_STAGE])
        named = {each["id"]: NamedLeaf(**each) for each in leaves if each["has_leaf"] is not None}
        return [
            Sent(
                key=keys[row.receipt],
                sha256=row.sha256,
                stumps=_stumps(connection, photo) if photo.stage == Stage.STUMP else [],
                leaf=named.get(row.id),
                **photo.model_dump(include={*Sent.model_fields}),
            )
            for row, photo in zip(rows, found, strict=True)
        ]


@inspectors.post("/capture/search", max_body_size=LARGEST_SEARCH, dependencies=[SEARCHING])
def inspect(backend: Servers, file: UploadFile) -> list[InspectedEnd]:
    """Where each end in a photo is from. The photo is neither kept nor enrolled."""
    found = logs.search_by_photo(backend, file, all_ages=True)
    numbers = reading_order([face.polygon for face in found])
    return [_inspected(face, number) for face, number in zip(found, numbers, strict=True)]


def _stumps(connection: Connection, photo: PhotoResult) -> list[CheckedStump]:
    cards = cards_of(connection, [face.log for face in photo.faces])
    return [
        CheckedStump(spot_check=card.spot_check, **face.model_dump(include={*CheckedStump.model_fields}))
        for face in photo.faces
        if (card := cards.get(face.log or ""))
    ]


def _inspected(face: FoundFace, number: int) -> InspectedEnd:
    end = InspectedEnd(number=number, polygon=face.polygon, verdict=face.verdict, reason=face.reason)
    if face.verdict is not Verdict.MATCH:
        return end.model_copy(update={"flags": [FlagKind.TWO_SITES] * face.claimed_twice})
    log = next(each.log for each in face.candidates if each.verdict is Verdict.MATCH)
    known = {name: getattr(log, name) for name in InspectedEnd.model_fields.keys() & type(log).model_fields}
    return end.model_copy(update=known | {"flags": list(dict.fromkeys(flag.kind for flag in log.open_flags))})


def _receipt(key: UUID) -> UUID:
    """Not by token, so that a phone which is signed in anew sends no doubles."""
    return receipt_for("capture", str(key))

"""Routes that take photos in, and give their results."""

from collections.abc import AsyncIterator
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import Depends, Form, Header, HTTPException, Query, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from endgrain.access.tokens import Token
from endgrain.api.bodies import WHOLE_BODY, WHOLE_BODY_SCHEMA, WholeBody, with_contents, with_line_frame
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_UPLOAD, AfterId, Id, Limit, Named
from endgrain.api.quotas import HASHES, quotas_of
from endgrain.api.turns import UPLOADING, in_turn
from endgrain.basics.domain import PhotoStatus, Stage
from endgrain.custody.answers.photo_list import IS_TROUBLE, list_photos, needs_retake
from endgrain.custody.answers.results import PhotoResult, photos_numbered
from endgrain.custody.common import records
from endgrain.custody.common.log_numbers import ENDS, refuse_third_end, stored_number
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.permissions import require_stage
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.words import Name, Right, Role
from endgrain.custody.linking.settling import reading
from endgrain.db import tables
from endgrain.imaging.decode import MAX_BYTES
from endgrain.ingest.announcing import announce
from endgrain.ingest.bulk.batch import new_upload
from endgrain.ingest.cameras import is_line_camera, receive_frame
from endgrain.ingest.intake import receive
from endgrain.ingest.later_pages import unread_pages_of
from endgrain.ingest.origin import Origin
from endgrain.ingest.receipts import receipt_for
from endgrain.queues import jobs
from endgrain.queues.steps import LEAF_STAGE, Urgency, urgency_of
from endgrain.servers.backend import Backend
from endgrain.servers.storage import sha256_of

senders = guarded(Right.UPLOAD, stores=True, tags=["Photos"])
readers, managers = (guarded(right, tags=["Photos"]) for right in (Right.READ, Right.MANAGE))

NUMBER = "The receiver's own for the log that the photo is aimed at. It ties the log's two ends"


class Upload(records.Form):
    files: list[UploadFile]
    stage: Stage
    site: Name | None = None
    delivery: Name | None = None
    tag: Name | None = None
    number: Name | None = Field(None, description=NUMBER)
    taken_at: datetime | None = Field(None, description="Like the position, it is kept beside the file's own")
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)


class Announcement(BaseModel):
    sha256: list[Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]] = Field(max_length=10_000)


class Receipt(BaseModel):
    """The photo is safely stored, or its refusal is on record."""

    id: int
    photo: str
    status: PhotoStatus
    reason: str | None


@senders.post("/photos", status_code=202, max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def upload(
    backend: Servers, caller: Caller, form: Annotated[Upload, Form(media_type="multipart/form-data")]
) -> list[Receipt]:
    """Store photos and queue them. A refused photo is a result, not an error."""
    refuse_tied_camera(caller)
    refuse_stage(backend, form.stage)
    refuse_third_end(stored_number(form.number, form.stage), len(form.files))
    is_camera = caller.role is Role.CAMERA
    origin = Origin(
        **form.model_dump(exclude={"files"}),
        camera=caller.name if is_camera else None,
        batch_id=new_upload(backend) if len(form.files) > 1 else None,
        urgency=Urgency.CAMERA if is_camera and len(form.files) <= ENDS else urgency_of(len(form.files)),
    )
    take = partial(receive, backend, origin=origin)
    return receipts(backend, [with_contents(backend, file, take) for file in form.files])


async def _frames_turn(request: Request, backend: Servers, camera: Named) -> AsyncIterator[bool]:
    """Gives whether the frame is the line's, which takes its turn apart from all uploads."""
    is_line = await run_in_threadpool(is_line_camera, backend, camera)
    async with in_turn(request, "frames" if is_line else "uploads", 3):
        yield is_line


FRAMES_TURN = Depends(_frames_turn, scope="function")


# The body comes before the turn, so that a slow sender keeps no one waiting.
@senders.post(
    "/frames",
    status_code=202,
    max_body_size=MAX_BYTES,
    dependencies=[WHOLE_BODY, FRAMES_TURN],
    openapi_extra=WHOLE_BODY_SCHEMA,
)
def upload_frame(
    backend: Servers,
    caller: Caller,
    camera: Named,
    frame: WholeBody,
    is_line: Annotated[bool, FRAMES_TURN],
    name: Named = "frame",
    delivery: Annotated[
        Name | None, Query(description="Left out, it is the one that is being unloaded")
    ] = None,
    number: Annotated[Name | None, Query(description=NUMBER)] = None,
    idempotency_key: Annotated[str | None, Header(include_in_schema=False)] = None,
) -> Receipt:
    """One photo, as the request's body, from a camera in the camera file."""
    refuse_tied_camera(caller, camera)
    if caller.role is Role.SUPPLIER:
        raise HTTPException(403, "A camera's frames need a camera's token.")

    def take(data: bytes, _: str) -> int:
        asked = (caller.id, idempotency_key, camera, name, delivery, *filter(None, [number]))
        receipt = receipt_for(*asked, sha256_of(data)) if idempotency_key else None
        return receive_frame(backend, camera, data, name, delivery, receipt, number)

    return receipts(backend, [(with_line_frame if is_line else with_contents)(backend, frame, take)])[0]


@senders.post("/announcements", status_code=204)
def announce_photos(request: Request, backend: Servers, caller: Caller, announced: Announcement) -> None:
    """Give the hashes of forest photos that will follow. They then count as received now."""
    refuse_tied_camera(caller)
    with backend.database.transaction() as connection:
        new = announce(connection, {each.lower() for each in announced.sha256})
        quotas_of(request).spend(caller, HASHES, new)


@readers.get("/photos")
def photos(
    backend: Servers,
    trouble: Annotated[bool, Query(description="Only the failed and the rejected")] = False,
    after: AfterId = None,
    limit: Limit = PAGE,
    retake: Annotated[bool, Query(description="Only those that should be taken again")] = False,
) -> Page[PhotoResult]:
    """Photos with their results, newest first. Leaves are listed only as trouble."""
    which = IS_TROUBLE if trouble else tables.photos.c.stage != LEAF_STAGE
    with reading(backend.database) as connection:
        return list_photos(connection, which & needs_retake() if retake else which, after, limit)


@readers.get("/photos/{photo}")
def one_photo(backend: Servers, photo: Id) -> PhotoResult:
    """A photo's current result."""
    with reading(backend.database) as connection:
        return photos_numbered(connection, [photo])[0]


@managers.post("/photos/{photo}/retry", status_code=202)
def retry(backend: Servers, photo: Id) -> Receipt:
    """Run a failed photo again."""
    with backend.database.transaction() as connection:
        [found] = photos_numbered(connection, [photo])
        if found.status not in (PhotoStatus.FAILED, PhotoStatus.REJECTED):
            raise Conflict(f"Photo {photo} has not failed: it is {found.status}.")
        message = jobs.retry(connection, photo)
    backend.broker.send(message)
    return receipts(backend, [photo])[0]


def receipts(backend: Backend, photo_ids: list[int]) -> list[Receipt]:
    with backend.database.snapshot() as connection:
        unread = unread_pages_of(connection, photo_ids)
        return [
            Receipt(**photo.model_dump() | {"reason": photo.reason or unread.get(photo.id)})
            for photo in photos_numbered(connection, photo_ids)
        ]


def refuse_stage(backend: Backend, stage: Stage) -> None:
    """Before any file is stored."""
    with backend.database.snapshot() as connection:
        require_stage(connection, stage)


def refuse_tied_camera(caller: Token, camera: str | None = None) -> None:
    if caller.camera not in (None, camera):
        raise HTTPException(403, f"This token may only send frames of the camera {caller.camera}.")

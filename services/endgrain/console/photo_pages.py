"""Pages about photos: uploads, results, failures and leaves."""

from contextlib import suppress
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from endgrain.api import leaves, photos
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_UPLOAD, AfterId, Id
from endgrain.api.turns import UPLOADING
from endgrain.console.correction_pages import receives
from endgrain.console.rendering import go_to, page
from endgrain.custody.common.words import Right
from endgrain.domain import PhotoStatus
from endgrain.queues.leaf_models import NoLeafModel, active_model

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)
senders = guarded(Right.DECLARE, stores=True)


@readers.get("/photos")
def photo_list(request: Request, backend: Servers, caller: Caller, after: AfterId = None) -> Response:
    return page(
        request, "photos", found=photos.photos(backend, False, after), receives=receives(backend, caller)
    )


@senders.post("/photos", max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def upload(
    request: Request, backend: Servers, caller: Caller, form: Annotated[photos.Upload, Form()]
) -> Response:
    return go_to(request, "/photos", _received(photos.upload(backend, caller, form)))


@readers.get("/failed")
def failed_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    return page(request, "failed", found=photos.photos(backend, True, after))


@managers.post("/failed/{photo}/retry")
def retry(request: Request, backend: Servers, photo: Id) -> Response:
    return go_to(request, "/failed", f"{photos.retry(backend, photo).photo} is queued again.")


@readers.get("/leaves")
def leaf_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    model = None
    with backend.database.snapshot() as connection, suppress(NoLeafModel):
        model = active_model(connection)
    return page(request, "leaves", found=leaves.leaves(backend, after, 24), model=model)


@senders.post("/leaves", max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def upload_leaves(
    request: Request,
    backend: Servers,
    caller: Caller,
    files: list[UploadFile],
    site: leaves.Attachment = None,
    log: leaves.Attachment = None,
) -> Response:
    return go_to(request, "/leaves", _received(leaves.upload_leaves(backend, caller, files, site, log)))


def _received(receipts: list[photos.Receipt]) -> str:
    refused = sum(receipt.status is PhotoStatus.REJECTED for receipt in receipts)
    return f"Stored: {len(receipts) - refused}." + (
        f" Refused: {refused}; see Failed photos." if refused else ""
    )

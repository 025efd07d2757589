"""Pages about photos: uploads, results and failures."""

from typing import Annotated

from fastapi import Form, Request, Response
from pydantic import Field
from sqlalchemy import select

from endgrain.api import photos
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_UPLOAD, AfterId, Id
from endgrain.api.turns import UPLOADING
from endgrain.basics.domain import PhotoStatus
from endgrain.console.notices import partly_proposed
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _, ngettext
from endgrain.custody.answers.photo_list import IS_TROUBLE, recent_retakes
from endgrain.custody.common.paging import LARGEST_ID, PAGE
from endgrain.custody.common.words import Right
from endgrain.custody.corrections.amending import withdraw
from endgrain.db import tables
from endgrain.db.database import among

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)
keepers, senders = guarded(Right.DECLARE), guarded(Right.DECLARE, stores=True)

PhotoId = Annotated[int, Field(ge=1, le=LARGEST_ID)]


@readers.get("/photos")
def photo_list(request: Request, backend: Servers, after: AfterId = None, retake: bool = False) -> Response:
    found = photos.photos(backend, False, after, retake=retake)
    with backend.database.snapshot() as connection:
        retakes = recent_retakes(connection) if retake else None
    return page(request, "photos", found=found, retakes=retakes)


@senders.post("/photos", max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def upload(
    request: Request, backend: Servers, caller: Caller, form: Annotated[photos.Upload, Form()]
) -> Response:
    return go_to(request, "/photos", *received(photos.upload(backend, caller, form)))


@readers.get("/failed")
def failed_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    return page(request, "failed", found=photos.photos(backend, True, after))


@managers.post("/failed/{photo}/retry")
def retry(request: Request, backend: Servers, photo: Id) -> Response:
    name = photos.retry(backend, photo).photo
    return go_to(request, "/failed", _("%(photo)s is queued again.") % {"photo": name})


@keepers.post("/failed/clear")
def clear(
    request: Request, backend: Servers, caller: Caller, photo: Annotated[list[PhotoId], Form(max_length=PAGE)]
) -> Response:
    """They are withdrawn, so the history tells of it and it can be undone."""
    with backend.database.snapshot() as connection:
        query = select(tables.photos.c.id).where(among(tables.photos.c.id, photo), IS_TROUBLE)
        still_failed = connection.scalars(query).all()
    done = withdraw(backend, still_failed, caller.name, "cleared from the failed photos")
    count = len(done.photos)
    cleared = ngettext("%(num)d is cleared.", "%(num)d are cleared.", count) % {"num": count}
    return go_to(request, "/failed", *partly_proposed(cleared if count else None, len(done.proposed)))


def received(receipts: list[photos.Receipt]) -> tuple[str, str]:
    """The notice of an upload, and its tone."""
    refused = [receipt for receipt in receipts if receipt.status is PhotoStatus.REJECTED]
    count = len(receipts) - len(refused)
    stored = ngettext("%(num)d photo is stored.", "%(num)d photos are stored.", count) % {"num": count}
    if not refused:
        return stored, "plain"
    told = ngettext(
        "%(photo)s is refused: %(reason)s.",
        "%(num)d are refused, and listed under Failed photos. The first is %(photo)s: %(reason)s.",
        len(refused),
    ) % {"num": len(refused), "photo": refused[0].photo[:80], "reason": refused[0].reason}
    return f"{stored} {told}" if count else told, "bad"

"""Routes for leaves."""

from functools import partial
from typing import Annotated, Any

from fastapi import Form, UploadFile

from endgrain.api.bodies import with_contents
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_UPLOAD, AfterId, Id, Limit
from endgrain.api.photos import Receipt, receipts, refuse_tied_camera
from endgrain.api.turns import UPLOADING
from endgrain.custody.common.paging import PAGE, Page
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.words import Name, Right
from endgrain.leaf_intake.photos import leaf_results, list_leaves, receive_leaf
from endgrain.queues.steps import urgency_of

senders, readers = guarded(Right.UPLOAD, stores=True, tags=["Leaves"]), guarded(Right.READ, tags=["Leaves"])

Attachment = Annotated[Name | None, Form()]


@senders.post("/leaves", status_code=202, max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def upload_leaves(
    backend: Servers, caller: Caller, files: list[UploadFile], site: Attachment = None, log: Attachment = None
) -> list[Receipt]:
    """Queue leaf photos for the active model, attached to a site or a log if one is given."""
    refuse_tied_camera(caller)
    take = partial(receive_leaf, backend, site=site, log=log, urgency=urgency_of(len(files)))
    return receipts(backend, [with_contents(backend, file, take) for file in files])


@readers.get("/leaves")
def leaves(backend: Servers, after: AfterId = None, limit: Limit = PAGE) -> Page[dict[str, Any]]:
    """Leaves with their answers, newest first. `species` is null for an unknown leaf."""
    with backend.database.snapshot() as connection:
        return list_leaves(connection, after, limit)


@readers.get("/leaves/{photo}")
def one_leaf(backend: Servers, photo: Id) -> dict[str, Any]:
    """A leaf's answer."""
    with backend.database.snapshot() as connection:
        found = leaf_results(connection, [photo])
    if not found:
        raise NotFound(f"There is no leaf {photo}.")
    return found[0]
